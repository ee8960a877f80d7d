// The cluster's time: a process's own monotonic clock, slewed towards the directory's.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { CLUSTER_CLOCK_SAMPLES = 8 };

// All zeroes is a clock that has not been set.
typedef struct {
    struct {
        uint64_t round_trip_us;
        int64_t offset_us;
    } samples[CLUSTER_CLOCK_SAMPLES];
    uint64_t sample_count;
    int64_t offset_us, target_us;
    uint64_t slewed_at_us;
    bool set;
} cluster_clock_t;

void cluster_clock_sample(cluster_clock_t *clock, uint64_t asked_us, uint64_t answered_us,
                          uint64_t directory_us);
void cluster_clock_slew(cluster_clock_t *clock, uint64_t now_us);

// It never runs backwards.
static inline uint64_t cluster_clock_read(const cluster_clock_t *clock, uint64_t now_us)
{
    return clock->set ? now_us + (uint64_t)clock->offset_us : 0;
}
