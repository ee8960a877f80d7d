// Inside the module: what tells one world from another.
#pragma once

#include "world/world.h"

// Sets `part_hashes` and `hash`. The rules must have been encoded.
void world_compute_hashes(world_t *world);
