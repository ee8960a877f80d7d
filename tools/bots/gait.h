// How a bot moves: the workloads.
#pragma once

#include "tools/bots/grounds.h"

#define WORKLOAD_NAMES "open|erratic|crowd|idle"
typedef enum { WORKLOAD_OPEN, WORKLOAD_ERRATIC, WORKLOAD_CROWD, WORKLOAD_IDLE } workload_t;

typedef struct {
    workload_t workload;
    random_t random;
    ground_t *ground; // NULL until it has arrived on one.
    bool has_set_off;
    uint32_t steps_left; // Of an erratic curve, or of a pause after finding no route.
    uint32_t failures;   // Goals in a row that were out of reach.
    uint32_t slow_steps;
    int32_t turn_per_step;
    nav_walker_t walker;
} gait_t;

// Drops the route, after a login or a teleport.
void gait_arrive(gait_t *gait, ground_t *ground, vec3_t position_mm);
move_input_t gait_steer(gait_t *gait, const movement_rules_t *rules, const body_t *body);
