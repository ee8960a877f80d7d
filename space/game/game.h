// A space with all the features that its world asks for.
#pragma once

#include "space/core/space.h"

space_t *game_space_new(const space_config_t *config, const world_t *world, uint64_t now_us);
