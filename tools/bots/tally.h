// A count of whole numbers, for percentiles. All zeroes is an empty one.
#pragma once

#include "base/numbers.h"

enum { TALLY_BINS = 16384 };

typedef struct {
    uint64_t count, most;
    uint64_t bins[TALLY_BINS]; // The last takes all that are larger.
} tally_t;

static inline void tally_add(tally_t *tally, uint64_t value)
{
    tally->count++;
    tally->most = max_u64(tally->most, value);
    tally->bins[min_u64(value, TALLY_BINS - 1)]++;
}

// The least value that `percent` of all do not exceed. Zero if there are none.
static inline uint64_t tally_percentile(const tally_t *tally, uint32_t percent)
{
    uint64_t seen = 0;
    for (uint64_t value = 0; value < TALLY_BINS - 1; value++) {
        seen += tally->bins[value];
        if (seen * 100 >= tally->count * percent) return value;
    }
    return tally->most;
}
