// Interpolation: an entity's recent samples, and the pose at a time between them.
#pragma once

#include "base/memory.h"
#include "client/core/maths.h"

// Beyond this, the oldest sample goes, and the entity skips ahead.
enum { HISTORY_SAMPLES_MAX = 128 };

typedef struct {
    int64_t time_us;
    pose_t pose;
} sample_t;

// Oldest first. All zeroes is an empty one; release it with free(history.items).
typedef ARRAY(sample_t) history_t;

// Also drops the samples that no time from `playout_us` on needs.
void history_add(history_t *history, const sample_t *sample, int64_t playout_us);
// The pose at *time_us, which is brought within the samples: it never guesses. There must be one.
roam_pose_t history_draw(const history_t *history, bool hermite, int64_t *time_us);
