// A vector of whole numbers, usually millimetres. Y is up.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int32_t x, y, z;
} vec3_t;

static inline bool vec3_equal(vec3_t a, vec3_t b)
{
    return a.x == b.x && a.y == b.y && a.z == b.z;
}

// The square of the distance over the ground. Coordinates must be within 2^30 of zero.
static inline int64_t vec3_ground_distance2(vec3_t a, vec3_t b)
{
    int64_t dx = (int64_t)a.x - b.x;
    int64_t dz = (int64_t)a.z - b.z;
    return dx * dx + dz * dz;
}
