// Reported mode: the client's engine has moved the character, and the space judges the result.
#pragma once

#include "space/core/scene.h"

// One step. Without a report, the character stays where it is.
void reports_step(scene_t *scene, entity_t *entity, const move_input_t *input,
                  const Roam__Report *report);
