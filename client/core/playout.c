#include "client/core/playout.h"

#include "base/numbers.h"

enum {
    LATE_ONE_IN = 16,
    SLOWEST_KEPT = PLAYOUT_ARRIVALS / LATE_ONE_IN + 1,
    SETTLE_US = 500 * US_PER_MS, // A difference from the target shrinks at this time constant,
    SLEW_DIVISOR = 5,            // but the speed changes by at most a fifth.
};

static void measure_ages(playout_t *playout)
{
    size_t count = (size_t)min_u64(playout->arrival_count, PLAYOUT_ARRIVALS);
    int64_t slowest_us[SLOWEST_KEPT]; // Largest first.
    for (size_t i = 0; i < SLOWEST_KEPT; i++) slowest_us[i] = INT64_MIN;

    playout->quick_age_us = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        int64_t age_us = playout->ages_us[i];
        playout->quick_age_us = min_i64(playout->quick_age_us, age_us);
        if (age_us <= slowest_us[SLOWEST_KEPT - 1]) continue;
        size_t place = SLOWEST_KEPT - 1;
        for (; place > 0 && slowest_us[place - 1] < age_us; place--)
            slowest_us[place] = slowest_us[place - 1];
        slowest_us[place] = age_us;
    }
    playout->slow_age_us = slowest_us[count / LATE_ONE_IN];
}

void playout_arrive(playout_t *playout, int64_t snapshot_us, int64_t now_us, bool timed)
{
    playout->newest_us = max_i64(playout->newest_us, snapshot_us);
    if (!timed && playout->arrival_count > 0) return;
    playout->ages_us[playout->arrival_count++ % PLAYOUT_ARRIVALS] = now_us - snapshot_us;
    measure_ages(playout);
}

void playout_advance(playout_t *playout, const roam_smoothing_t *settings, int64_t interval_us,
                     int64_t now_us, int64_t elapsed_us)
{
    if (playout->arrival_count == 0) return;
    int64_t delay_max_us = max_i64((int64_t)settings->delay_max_ms * US_PER_MS, interval_us);
    int64_t delay_us = interval_us + (playout->slow_age_us - playout->quick_age_us) +
                       (int64_t)settings->delay_margin_ms * US_PER_MS;
    int64_t target_us = now_us - playout->quick_age_us - min_i64(delay_us, delay_max_us);
    target_us = min_i64(target_us, playout->newest_us + elapsed_us);

    int64_t time_us = playout->time_us + elapsed_us;
    int64_t behind_us = target_us - time_us;
    if (!playout->running || behind_us > delay_max_us) {
        time_us = target_us;
    } else {
        int64_t reach_us = SETTLE_US / SLEW_DIVISOR;
        time_us +=
            clamp_i64(behind_us, -reach_us, reach_us) * min_i64(elapsed_us, SETTLE_US) / SETTLE_US;
    }

    bool starved = time_us > playout->newest_us;
    playout->underruns += starved && !playout->starved;
    playout->starved = starved;
    playout->running = true;
    playout->time_us = min_i64(time_us, playout->newest_us);
}
