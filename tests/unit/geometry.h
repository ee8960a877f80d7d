// Maps and worlds that several tests walk about in.
#pragma once

#include "world/world.h"

#define YAW_NORTH ((uint16_t)0)
#define YAW_EAST ((uint16_t)16384)
#define YAW_SOUTH ((uint16_t)32768)
#define YAW_WEST ((uint16_t)49152)

// A position given in metres.
vec3_t metres(double x, double y, double z);

// A square of 100 m, with its lowest corner at (corner_mm, corner_mm). From that corner:
//   x 20..20.5, z 0..40   a thin wall, 3 m high
//   x 30..60, z 48..52    a bridge with its deck from 2.5 to 3 m, and stairs up from x = 24
//   x 70..74, z 10..14    a crate, 1 m high
//   x 80..90, z 10..20    a slab too low to pass under, from 1.5 to 2 m
//   x 80..90, z 80..90    a yard, shut in by walls 3 m high
map_t *yard_new(int32_t corner_mm);

// Rough terrain under scattered boxes, on a square of 40 m around zero.
map_t *rubble_new(random_t *random);

// A square of 100 m that is level up to x = 50 m, and rises evenly from there.
map_t *hillside_new(int32_t slope_permille);

// Fails the test if it cannot be loaded.
world_t *example_world_load(const char *name);

body_t body_at(const movement_rules_t *rules, const map_t *map, vec3_t position_mm);
void body_run(const movement_rules_t *rules, const map_t *map, body_t *body, uint16_t yaw,
              int steps);
// Any input, though mostly at full speed.
move_input_t input_random(random_t *random);
