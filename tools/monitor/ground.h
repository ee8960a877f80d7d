// A map from above, for the page to colour.
#pragma once

#include "world/map.h"

// Appends a grey PNG, with x to the right and z downwards. Flat open ground is mid-grey, slopes are
// lit from the top left, and solids are lighter.
void ground_draw(const map_t *map, buffer_t *png);
