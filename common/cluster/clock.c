// The quickest of the last few round trips gives the offset, because a slow one may have waited on
// either leg. The clock moves towards it by at most 5%, and jumps only when it is far behind.
#include "cluster/clock.h"

#include "base/numbers.h"

enum { SLEW_DIVISOR = 20, JUMP_US = US_PER_S, QUICK_US = 20 * US_PER_MS, PATIENCE_SAMPLES = 4 };

void cluster_clock_sample(cluster_clock_t *clock, uint64_t asked_us, uint64_t answered_us,
                          uint64_t directory_us)
{
    uint64_t round_trip_us = answered_us - asked_us;
    uint64_t best = clock->sample_count++ % CLUSTER_CLOCK_SAMPLES;
    clock->samples[best].round_trip_us = round_trip_us;
    clock->samples[best].offset_us = (int64_t)(directory_us - asked_us - round_trip_us / 2);

    for (uint64_t i = 0; i < min_u64(clock->sample_count, CLUSTER_CLOCK_SAMPLES); i++)
        if (clock->samples[i].round_trip_us < clock->samples[best].round_trip_us) best = i;
    clock->target_us = clock->samples[best].offset_us;

    // A poor first setting would take seconds to slew away, so wait a little for a good one.
    bool trusted = round_trip_us < QUICK_US || clock->sample_count >= PATIENCE_SAMPLES;
    if (clock->set ? clock->target_us - clock->offset_us > JUMP_US : trusted) {
        clock->offset_us = clock->target_us;
        clock->slewed_at_us = answered_us;
        clock->set = true;
    }
}

void cluster_clock_slew(cluster_clock_t *clock, uint64_t now_us)
{
    int64_t most_us = (int64_t)((now_us - clock->slewed_at_us) / SLEW_DIVISOR);
    if (!clock->set || most_us == 0) return;
    clock->offset_us += clamp_i64(clock->target_us - clock->offset_us, -most_us, most_us);
    clock->slewed_at_us = now_us;
}
