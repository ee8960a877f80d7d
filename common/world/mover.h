// Carries a body's feet over the ground: along walls, up and down steps and slopes.
// For this module's files only.
#pragma once

#include "world/map_private.h"
#include "world/movement.h"

typedef struct {
    const movement_rules_t *rules;
    const map_t *map;
    vec3_t feet_mm;
    bool grounded; // Cleared when the ground drops away by more than a step.

    // What is under and over the feet, if `surveyed`.
    bool surveyed;
    gap_t gap;
    surface_t terrain;
} mover_t;

// Brings any position within the range that the arithmetic can bear.
mover_t mover_begin(const movement_rules_t *rules, const map_t *map, vec3_t feet_mm, bool grounded);
// Each of dx and dz must be within 2^31.
void mover_slide(mover_t *mover, int64_t dx_mm, int64_t dz_mm);
void mover_survey(mover_t *mover);
