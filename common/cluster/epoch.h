// Which of two claims to an entity is the newer. The directory issues a term at each login and
// resume, and the gateway adds a hop at each attach.
#pragma once

#include <inttypes.h>
#include <stdbool.h>

typedef struct {
    uint64_t term;
    uint32_t hop;
} epoch_t;

#define EPOCH_FORMAT "%" PRIu64 ".%" PRIu32

// The epoch of any message with a `term` and a `hop`.
#define EPOCH_OF(message) ((epoch_t){(message)->term, (message)->hop})

static inline bool epoch_equal(epoch_t a, epoch_t b)
{
    return a.term == b.term && a.hop == b.hop;
}

static inline bool epoch_after(epoch_t a, epoch_t b)
{
    return a.term != b.term ? a.term > b.term : a.hop > b.hop;
}
