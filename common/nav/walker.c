// Follows a path by steering at its next waypoint.
#include <stdlib.h>

#include "base/fixed.h"
#include "base/numbers.h"
#include "nav/nav.h"

enum { ARRIVAL_MM = 250, RETRIES_MAX = 4, STUCK_SPEED_SHARE = 20 };

void nav_steer_towards(const body_t *body, vec3_t target_mm, move_input_t *input)
{
    input->yaw = fixed_atan2((int64_t)target_mm.x - body->position_mm.x,
                             (int64_t)target_mm.z - body->position_mm.z);
    input->forward = MOVE_AXIS_MAX;
    input->strafe = 0;
}

void nav_walker_go(nav_walker_t *walker, vec3_t goal_mm)
{
    if (walker->state != NAV_WALKING) *walker = (nav_walker_t){.state = NAV_WALKING};
    walker->goal_mm = goal_mm;
    walker->needs_search = true;
    walker->retries = 0;
}

static void collect(nav_walker_t *walker, const nav_t *nav)
{
    nav_result_t result = nav_collect(nav, walker->ticket, &walker->path);
    if (result == NAV_PENDING) return;

    walker->ticket = 0;
    if (result == NAV_EXPIRED) {
        walker->needs_search = true;
    } else if (result != NAV_NO_PATH) {
        walker->next = 0;
        walker->partial = result == NAV_PARTIAL;
    } else if (!walker->needs_search) {
        walker->state = NAV_FAILED;
    }
}

static void start_again(nav_walker_t *walker)
{
    walker->next = walker->path.count;
    walker->slow_steps = 0;
    walker->needs_search = true;
    if (++walker->retries > RETRIES_MAX) walker->state = NAV_FAILED;
}

static void follow(nav_walker_t *walker, const movement_rules_t *rules, const body_t *body)
{
    int64_t speed_mm_s = llabs(body->velocity_mm_s.x) + llabs(body->velocity_mm_s.z);
    int64_t arrival_mm = max_i64(ARRIVAL_MM, speed_mm_s / rules->step_hz);
    for (; walker->next < walker->path.count; walker->next++) {
        vec3_t waypoint = walker->path.waypoints_mm[walker->next];
        if (vec3_ground_distance2(waypoint, body->position_mm) > arrival_mm * arrival_mm) break;
        // It has fallen off a bridge, say, and come to the place under the waypoint.
        if (body->flags & BODY_GROUNDED &&
            llabs((int64_t)waypoint.y - body->position_mm.y) > rules->height_mm) {
            start_again(walker);
            return;
        }
    }

    bool slow =
        walker->next < walker->path.count && speed_mm_s < rules->run_speed_mm_s / STUCK_SPEED_SHARE;
    walker->slow_steps = slow ? walker->slow_steps + 1 : 0;
    if (walker->slow_steps > rules->step_hz / 2) start_again(walker);
}

nav_walk_t nav_walker_steer(nav_walker_t *walker, nav_t *nav, const body_t *body,
                            move_input_t *input)
{
    input->forward = input->strafe = 0;
    input->yaw = body->yaw;
    if (walker->state == NAV_WALKING && walker->ticket) collect(walker, nav);
    if (walker->state == NAV_WALKING) follow(walker, nav_rules(nav), body);
    if (walker->state != NAV_WALKING) return walker->state;

    if (walker->next < walker->path.count)
        nav_steer_towards(body, walker->path.waypoints_mm[walker->next], input);
    else if (!walker->ticket && walker->partial)
        walker->needs_search = true;
    else if (!walker->ticket && !walker->needs_search)
        walker->state = NAV_IDLE;

    if (walker->needs_search && !walker->ticket) {
        walker->ticket = nav_request(nav, body->position_mm, walker->goal_mm, 0);
        walker->needs_search = !walker->ticket;
    }
    return walker->state;
}
