#include "tools/bots/gait.h"

#include <stdlib.h>

#include "base/fixed.h"
#include "base/numbers.h"

enum {
    CROWD_SIDE_MM = 35000,
    ROUTE_REACH_MM = 1024000, // Along each axis, so that searches stay small on a huge map.
    SHORT_REACH_MM = 80000,
    BACKLOG_US = 100 * US_PER_MS,
    NEARBY_MM = 30000,
    FAILURES_MAX = 4,
    BLOCKED_STEPS = 8,
    HEADING_SLACK = ANGLE_QUARTER / 360, // A quarter of a degree.
};

void gait_arrive(gait_t *gait, ground_t *ground, vec3_t position_mm)
{
    *gait = (gait_t){.workload = gait->workload, .random = gait->random, .ground = ground};
    if (!ground) return;
    ground->arrivals++;
    ground->sum_x_mm += position_mm.x;
    ground->sum_z_mm += position_mm.z;
}

static int32_t pick_between(random_t *random, int64_t centre, int64_t reach, int32_t low,
                            int32_t high)
{
    centre = clamp_i64(centre, low, high - 1);
    return (int32_t)random_between(random, max_i64(centre - reach, low),
                                   min_i64(centre + reach, high - 1));
}

// A crowd gathers in the middle of where its bots arrived, so it is soon there on any map.
static vec3_t pick_point(gait_t *gait, vec3_t from_mm)
{
    const ground_t *ground = gait->ground;
    int64_t x_mm = from_mm.x, z_mm = from_mm.z, reach_mm = ROUTE_REACH_MM;
    if (gait->failures >= FAILURES_MAX) {
        reach_mm = NEARBY_MM; // It is walled in.
    } else if (gait->workload == WORKLOAD_CROWD) {
        x_mm = ground->sum_x_mm / ground->arrivals;
        z_mm = ground->sum_z_mm / ground->arrivals;
        reach_mm = CROWD_SIDE_MM / 2;
    } else if (ground->busy_us > BACKLOG_US ||
               (!gait->has_set_off && map_chunk_count(ground->map))) {
        // Short searches, so that bots do not stand in a queue, least of all after a mass login.
        reach_mm = SHORT_REACH_MM;
    }
    rect_t bounds = map_bounds(ground->map);
    int32_t x = pick_between(&gait->random, x_mm, reach_mm, bounds.min_x, bounds.max_x);
    return (vec3_t){x, 0, pick_between(&gait->random, z_mm, reach_mm, bounds.min_z, bounds.max_z)};
}

static void choose_goal(gait_t *gait, vec3_t from_mm)
{
    for (int tries = 0; tries < 8; tries++) {
        vec3_t goal_mm;
        if (!nav_pick_goal(gait->ground->nav, &gait->random, pick_point(gait, from_mm), 1,
                           &goal_mm))
            continue;
        nav_walker_go(&gait->walker, goal_mm);
        gait->has_set_off = true;
        return;
    }
    gait->failures++;
}

static void follow_routes(gait_t *gait, const movement_rules_t *rules, const body_t *body,
                          move_input_t *input)
{
    if (gait->steps_left > 0) {
        gait->steps_left--;
        return;
    }
    if (gait->walker.state != NAV_WALKING) choose_goal(gait, body->position_mm);
    if (gait->walker.state != NAV_WALKING) return;
    nav_walk_t state = nav_walker_steer(&gait->walker, gait->ground->nav, body, input);
    // Like a player, it keeps its heading while that is good enough.
    if (abs((int16_t)(input->yaw - body->yaw)) < HEADING_SLACK) input->yaw = body->yaw;
    if (state == NAV_IDLE) gait->failures = 0;
    if (state == NAV_FAILED)
        gait->steps_left = ++gait->failures > 1 ? (uint32_t)rules->step_hz / 3 : 0;
}

// Every 0.2 to 1 s it turns by up to 90 degrees, and takes a turn rate of up to 90 a second.
static void run_erratically(gait_t *gait, const movement_rules_t *rules, const body_t *body,
                            move_input_t *input)
{
    random_t *random = &gait->random;
    int64_t turn = gait->turn_per_step;
    if (gait->steps_left-- == 0) {
        gait->steps_left = (uint32_t)random_between(random, rules->step_hz / 5, rules->step_hz);
        gait->turn_per_step =
            (int32_t)random_between(random, -ANGLE_QUARTER, ANGLE_QUARTER) / rules->step_hz;
        turn = random_between(random, -ANGLE_QUARTER, ANGLE_QUARTER);
    }
    bool slow =
        fixed_hypot(body->velocity_mm_s.x, body->velocity_mm_s.z) < rules->run_speed_mm_s * 3 / 4;
    gait->slow_steps = slow ? gait->slow_steps + 1 : 0;
    if (gait->slow_steps == BLOCKED_STEPS) {
        gait->slow_steps = 0;
        turn = ANGLE_HALF;
    }
    input->yaw = (uint16_t)(body->yaw + turn);
    input->forward = MOVE_AXIS_MAX;
}

move_input_t gait_steer(gait_t *gait, const movement_rules_t *rules, const body_t *body)
{
    move_input_t input = {.yaw = body->yaw};
    if (!gait->ground || gait->workload == WORKLOAD_IDLE) return input;
    if (gait->workload == WORKLOAD_ERRATIC)
        run_erratically(gait, rules, body, &input);
    else
        follow_routes(gait, rules, body, &input);
    return input;
}
