// The own player's logic: each step runs at once, and runs again from any state that the server
// sends which differs from the prediction. Nothing here is smoothed.
#pragma once

#include "client/core/atlas.h"
#include "client/core/steps.h"

// An OwnState message, checked.
typedef struct {
    body_t body;
    uint32_t map, teleports, relocations;
    bool reported;
} own_state_t;

typedef struct {
    steps_t steps;
    own_state_t base; // Before the first step that is kept.
    body_t body;      // After the newest step.
    // The kept steps have not been run from `base`, for want of the map. Acknowledged ones stay
    // until they have, because the server may leave out the state that they lead to.
    bool stale;
} predictor_t;

typedef enum {
    OWN_AS_PREDICTED,
    OWN_MISPREDICTED,
    OWN_RELOCATED,
    OWN_TELEPORTED,
} own_verdict_t;

// The body after `step`. The map must be loaded.
body_t predictor_run(const predictor_t *predictor, const atlas_t *atlas, body_t body,
                     const step_t *step);
// Runs a new step and keeps it.
void predictor_step(predictor_t *predictor, const atlas_t *atlas, step_t step);
// Takes the server's state after the acknowledged step. Call predictor_settle() next.
own_verdict_t predictor_reset(predictor_t *predictor, const own_state_t *state);
// Replays if that is due and possible, and drops the acknowledged steps.
void predictor_settle(predictor_t *predictor, const atlas_t *atlas);
