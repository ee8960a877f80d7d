// The server time that interpolation draws.
//
// It runs far enough behind the snapshots' arrival that 15 in 16 of them come in time. It never
// passes the newest snapshot and never runs backwards: a stall holds it, and afterwards it makes
// the time up by running a little fast. It rests on arrivals alone, not on the estimated clock.
#pragma once

#include <stdbool.h>

#include "client/include/roam.h"

enum { PLAYOUT_ARRIVALS = 64 };

// All zeroes is one that has seen no snapshot.
typedef struct {
    int64_t ages_us[PLAYOUT_ARRIVALS]; // Local time of arrival less the snapshot's time; a ring.
    uint64_t arrival_count;
    int64_t quick_age_us, slow_age_us;
    int64_t newest_us; // The newest snapshot's time.
    int64_t time_us;
    bool running, starved;
    uint64_t underruns;
} playout_t;

// Without `timed`, the moment of arrival is not known, as after the game was suspended.
void playout_arrive(playout_t *playout, int64_t snapshot_us, int64_t now_us, bool timed);
void playout_advance(playout_t *playout, const roam_smoothing_t *settings, int64_t interval_us,
                     int64_t now_us, int64_t elapsed_us);
