// What the benchmarks without sockets share: their players' movement, and a CPU clock.
#pragma once

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/fixed.h"
#include "base/random.h"
#include "world/world.h"

enum { STEP_HZ = 30, RUN_SPEED_MM_S = 5000, CROWD_SIDE_MM = 35000, PLAYERS_MAX = 1000000 };

typedef enum { OPEN, ERRATIC, CROWD } workload_t;

typedef struct {
    workload_t workload;
    int32_t side_mm;
    random_t random;
} field_t;

typedef struct {
    uint16_t yaw;
    int32_t turn_per_step, steps_left;
} walker_t;

static inline double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline bool parse_count(const char *text, long *count)
{
    char *end;
    *count = strtol(text, &end, 10);
    return *end == '\0' && *count >= 1 && *count <= PLAYERS_MAX;
}

static inline field_t field_make(workload_t workload, long players)
{
    int32_t side_mm = (int32_t)(sqrt(157.0 * (double)players) * 1000);
    return (field_t){workload, workload == CROWD ? CROWD_SIDE_MM : side_mm, {1}};
}

// With room around the field, so that nobody meets the map's edge.
static inline world_t *field_world(const field_t *field)
{
    world_t *world = world_new();
    rect_t bounds = {-50000, -50000, field->side_mm + 50000, field->side_mm + 50000};
    world_add_map(world, "plain", map_new_flat(bounds), WORLD_REGION_SIZE_DEFAULT_MM);
    return world;
}

static inline int32_t field_draw(field_t *field, int64_t low, int64_t high)
{
    return (int32_t)random_between(&field->random, low, high);
}

static inline vec3_t field_point(field_t *field)
{
    int32_t x_mm = field_draw(field, 0, field->side_mm);
    return (vec3_t){x_mm, 0, field_draw(field, 0, field->side_mm)};
}

static inline void walker_head(walker_t *walker, const field_t *field, vec3_t from_mm, vec3_t to_mm)
{
    int64_t dx = to_mm.x - from_mm.x, dz = to_mm.z - from_mm.z;
    walker->yaw = fixed_atan2(dx, dz);
    if (field->workload != ERRATIC)
        walker->steps_left = (int32_t)(fixed_hypot(dx, dz) * STEP_HZ / RUN_SPEED_MM_S);
}

// Returns where it starts. Waypoint walkers gather towards the middle in the long run, so they
// start that way: part of the way along a leg, with long legs more likely.
static inline vec3_t walker_start(walker_t *walker, field_t *field)
{
    vec3_t from, to;
    bool erratic = field->workload == ERRATIC;
    do {
        from = field_point(field);
        to = field_point(field);
    } while (!erratic && fixed_hypot(to.x - from.x, to.z - from.z) <
                             field_draw(field, 0, field->side_mm * 3 / 2));
    double along = erratic ? 0 : random_unit(&field->random);
    vec3_t at = {from.x + (int32_t)((to.x - from.x) * along), 0,
                 from.z + (int32_t)((to.z - from.z) * along)};
    walker_head(walker, field, at, to);
    return at;
}

// The input for one step. `at_mm` is read only when the walker changes course.
static inline move_input_t walker_steer(walker_t *walker, field_t *field, const vec3_t *at_mm)
{
    walker->yaw += walker->turn_per_step;
    if (--walker->steps_left <= 0) {
        bool erratic = field->workload == ERRATIC;
        if (erratic) {
            walker->yaw += field_draw(field, -ANGLE_QUARTER, ANGLE_QUARTER);
            walker->turn_per_step = field_draw(field, -ANGLE_QUARTER, ANGLE_QUARTER) / STEP_HZ;
            walker->steps_left = field_draw(field, STEP_HZ / 5, STEP_HZ);
        }
        if (!erratic || !rect_contains((rect_t){0, 0, field->side_mm, field->side_mm}, *at_mm))
            walker_head(walker, field, *at_mm, field_point(field));
    }
    return (move_input_t){.forward = MOVE_AXIS_MAX, .yaw = walker->yaw};
}
