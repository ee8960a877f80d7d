// A picture of a world from above.
#pragma once

#include "world/world.h"

// Writes a PNG with the maps side by side, in the order of the world file.
bool draw_world(const world_t *world, const char *path, failure_t *failure);
