// What the page shows, as JSON. page/types.d.ts describes it.
#pragma once

#include "tools/monitor/history.h"
#include "tools/monitor/journal.h"
#include "world/world.h"

typedef struct {
    const survey_t *survey; // The last that succeeded.
    const history_t *history;
    const journal_t *journal;
    const world_t *world; // May be NULL.
    const char *redis;    // Where it is.
    const char *trouble;  // Why Redis cannot be read, or NULL.
    uint64_t trouble_ms;  // For how long.
} state_t;

// Appends to `out`.
void state_write(const state_t *state, buffer_t *out);
