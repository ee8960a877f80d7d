#include "tests/unit/sight_rig.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/unit/test.h"

#define EXPECT(rig, condition)                                                                     \
    do {                                                                                           \
        if (!(condition))                                                                          \
            fail_msg("%s: seed %" PRIu64 ", tick %" PRIu64, #condition, (rig)->seed, (rig)->tick); \
    } while (0)

rig_t *rig_new(uint64_t seed, uint64_t first_tick)
{
    rig_t *rig = memory_new(1, sizeof *rig);
    rig->world = world_new();
    rig->world->client_bytes_per_s = 1000000;
    rig->sight = sight_new(rig->world);
    rig->seed = rig->random.state = seed;
    rig->tick = first_tick;
    rig->exact = true;
    return rig;
}

static void close_sight(rig_t *rig)
{
    for (size_t i = 0; i < rig->count; i++) {
        if (rig->actors[i].viewer) sight_close(rig->sight, rig->actors[i].viewer);
        rig->actors[i].viewer = NULL;
    }
    sight_destroy(&rig->sight);
}

void rig_destroy(rig_t **rig)
{
    rig_t *self = *rig;
    close_sight(self);
    for (actor_t *actor = self->actors; actor < self->actors + self->count; actor++) {
        view_destroy(&actor->view);
        buffer_free(&actor->name);
        buffer_free(&actor->public_data);
        buffer_free(&actor->status);
    }
    buffer_free(&self->bytes);
    world_destroy(&self->world);
    free(self);
    *rig = NULL;
}

void rig_describe(rig_t *rig, actor_t *actor)
{
    look_t look = {actor->kind, buffer_bytes(&actor->name), buffer_bytes(&actor->public_data),
                   buffer_bytes(&actor->status)};
    if (actor->subject) sight_describe(rig->sight, actor->subject, &look, actor->hidden);
}

void rig_place(rig_t *rig, actor_t *actor)
{
    actor->subject = sight_add(rig->sight, actor->entity, actor);
    rig_describe(rig, actor);
}

actor_t *rig_add(rig_t *rig, int32_t x_mm, int32_t z_mm)
{
    assert_true(rig->count < RIG_ACTORS_MAX);
    actor_t *actor = &rig->actors[rig->count++];
    *actor = (actor_t){.entity = hash_u64(rig->count), .x_mm = x_mm, .z_mm = z_mm};
    actor->pose = (pose_t){.position_mm = {x_mm, 0, z_mm}, .rotation.w = QUAT_ONE};
    char name[32];
    snprintf(name, sizeof name, "actor%zu", rig->count);
    buffer_assign(&actor->name, bytes_of_text(name));
    rig_place(rig, actor);
    return actor;
}

void rig_withdraw(rig_t *rig, actor_t *actor)
{
    sight_remove(rig->sight, actor->subject);
    actor->subject = NULL;
}

void rig_watch(rig_t *rig, actor_t *actor, bool linger)
{
    if (actor->viewer) sight_close(rig->sight, actor->viewer);
    if (!actor->view) actor->view = view_new();
    actor->viewer = sight_open(rig->sight, actor->subject, actor->range_mm, linger);
    actor->restarts = true;
    actor->may_linger |= linger;
}

void rig_hand_over(rig_t *rig, bool linger)
{
    close_sight(rig);
    rig->sight = sight_new(rig->world);
    for (actor_t *actor = rig->actors; actor < rig->actors + rig->count; actor++) {
        if (actor->subject) rig_place(rig, actor);
        if (actor->view) rig_watch(rig, actor, linger);
    }
}

static int32_t rate_of(int64_t now, int64_t before)
{
    return (int32_t)((now - before) * RIG_STEP_HZ);
}

void rig_walk(actor_t *actor)
{
    pose_t *pose = &actor->pose;
    double yaw_before = 2 * atan2(pose->rotation.y, pose->rotation.w);
    actor->heading += actor->turn_rad_s / RIG_STEP_HZ;
    double vx = actor->speed_mm_s * sin(actor->heading),
           vz = actor->speed_mm_s * cos(actor->heading);
    actor->x_mm += vx / RIG_STEP_HZ;
    actor->z_mm += vz / RIG_STEP_HZ;

    vec3_t velocity = {(int32_t)lround(vx), 0, (int32_t)lround(vz)};
    pose->acceleration_mm_s2 = (vec3_t){rate_of(velocity.x, pose->velocity_mm_s.x), 0,
                                        rate_of(velocity.z, pose->velocity_mm_s.z)};
    pose->velocity_mm_s = velocity;
    pose->position_mm = (vec3_t){(int32_t)lround(actor->x_mm), (int32_t)lround(actor->y_mm),
                                 (int32_t)lround(actor->z_mm)};
    pose->rotation = (quat16_t){.y = (int16_t)lround(sin(actor->heading / 2) * QUAT_ONE),
                                .w = (int16_t)lround(cos(actor->heading / 2) * QUAT_ONE)};
    double turned = remainder(2 * atan2(pose->rotation.y, pose->rotation.w) - yaw_before, 2 * M_PI);
    pose->angular_velocity_mrad_s = (vec3_t){.y = (int32_t)lround(turned * 1000 * RIG_STEP_HZ)};
}

void rig_wander(rig_t *rig, actor_t *actor, int32_t centre_mm, int32_t half_side_mm)
{
    double dx = centre_mm - actor->x_mm, dz = centre_mm - actor->z_mm;
    if (random_between(&rig->random, 0, 17) == 0) {
        actor->heading += (random_unit(&rig->random) - 0.5) * M_PI;
        actor->turn_rad_s = (random_unit(&rig->random) - 0.5) * M_PI;
        if (fmax(fabs(dx), fabs(dz)) > half_side_mm) actor->heading = atan2(dx, dz);
    }
    rig_walk(actor);
}

double rig_distance_mm(const actor_t *a, const actor_t *b)
{
    return sqrt((double)vec3_ground_distance2(a->pose.position_mm, b->pose.position_mm));
}

static double dot(quat16_t a, quat16_t b)
{
    return (double)a.x * b.x + (double)a.y * b.y + (double)a.z * b.z + (double)a.w * b.w;
}

void rig_check_entry(const rig_t *rig, const actor_t *watcher, const actor_t *actor)
{
    static const double ERRORS_MM[] = {30, 100, 300}, ERRORS_DEGREES[] = {4.05, 8.05, 15.05};
    const view_entry_t *entry = view_find(watcher->view, actor->entity);
    EXPECT(rig, entry != NULL);
    if (!entry) return;
    double distance_mm = rig_distance_mm(watcher, actor);
    int tier = (distance_mm > 15000) + (distance_mm > 30000);
    const pose_t *seen = &entry->pose, *real = &actor->pose;

    double error_mm =
        hypot(sqrt((double)vec3_ground_distance2(seen->position_mm, real->position_mm)),
              (double)seen->position_mm.y - real->position_mm.y);
    double cosine = fabs(dot(seen->rotation, real->rotation)) /
                    sqrt(dot(seen->rotation, seen->rotation) * dot(real->rotation, real->rotation));
    EXPECT(rig, error_mm <= ERRORS_MM[tier]);
    EXPECT(rig, 2 * acos(fmin(cosine, 1)) * 180 / M_PI <= ERRORS_DEGREES[tier]);
    EXPECT(rig, abs(seen->aim_pitch - real->aim_pitch) * 360.0 / 65536 <= ERRORS_DEGREES[tier]);
    EXPECT(rig, seen->motion == real->motion && seen->animation == real->animation);
    EXPECT(rig, seen->teleports == real->teleports);
    EXPECT(rig, entry->refreshed_tick == rig->tick && !entry->lingering);
    EXPECT(rig, entry->look.kind == actor->kind);
    EXPECT(rig, bytes_equal(entry->look.name, buffer_bytes(&actor->name)));
    EXPECT(rig, bytes_equal(entry->look.public_data, buffer_bytes(&actor->public_data)));
    EXPECT(rig, bytes_equal(entry->look.status, buffer_bytes(&actor->status)));
}

static bool is_listed(const actor_t *watcher, const actor_t *actor)
{
    const view_entry_t *entry = view_find(watcher->view, actor->entity);
    return entry && !entry->lingering;
}

static void check_view(const rig_t *rig, const actor_t *watcher, const bool *listed_before)
{
    double enter_mm = watcher->range_mm ? watcher->range_mm : 50000;
    size_t expected = 0;
    for (size_t i = 0; i < rig->count; i++) {
        const actor_t *actor = &rig->actors[i];
        double radius_mm = listed_before[i] || watcher->restarts ? enter_mm * 11 / 10 : enter_mm;
        bool visible = actor != watcher && actor->subject && !actor->hidden &&
                       actor->map == watcher->map && rig_distance_mm(watcher, actor) <= radius_mm;
        EXPECT(rig, is_listed(watcher, actor) == visible);
        if (actor->subject) EXPECT(rig, sight_sees(watcher->viewer, actor->subject) == visible);
        if (visible) rig_check_entry(rig, watcher, actor);
        expected += visible;
    }
    EXPECT(rig, sight_view_size(watcher->viewer) == expected);
    EXPECT(rig, watcher->may_linger || view_count(watcher->view) == expected);
}

static void write_snapshot(rig_t *rig, actor_t *watcher)
{
    bool listed_before[RIG_ACTORS_MAX] = {0};
    for (size_t i = 0; rig->exact && i < rig->count; i++)
        listed_before[i] = is_listed(watcher, &rig->actors[i]);

    rig->bytes.size = 0;
    sight_write(rig->sight, watcher->viewer, 0, &rig->bytes);
    watcher->bytes += watcher->snapshot_bytes = rig->bytes.size;
    view_fault_t fault = view_apply(watcher->view, rig->tick, RIG_STEP_HZ, watcher->restarts,
                                    buffer_bytes(&rig->bytes));
    EXPECT(rig, fault == VIEW_OK);
    for (size_t i = 0; i < view_change_count(watcher->view); i++) {
        watcher->enters += view_change(watcher->view, i).what == VIEW_ENTERED;
        watcher->leaves += view_change(watcher->view, i).what == VIEW_LEFT;
    }
    EXPECT(rig, sight_view_size(watcher->viewer) <= rig->world->view_cap);
    if (rig->exact) check_view(rig, watcher, listed_before);
    watcher->restarts = false;
}

void rig_tick(rig_t *rig)
{
    actor_t *end = rig->actors + rig->count;
    rig->tick++;
    for (actor_t *actor = rig->actors; actor < end; actor++)
        if (actor->subject) sight_move(rig->sight, actor->subject, actor->map, &actor->pose);
    sight_advance(rig->sight, rig->tick, rig->overload);
    for (actor_t *actor = rig->actors; actor < end; actor++) {
        bool due = actor->entity % RIG_PERIOD == rig->tick % RIG_PERIOD && !actor->congested;
        actor->written = actor->viewer && (due || actor->restarts);
        if (actor->written) write_snapshot(rig, actor);
    }
}

void rig_snapshot(rig_t *rig, const actor_t *watcher)
{
    do {
        for (actor_t *actor = rig->actors; actor < rig->actors + rig->count; actor++)
            if (actor->speed_mm_s != 0 || actor->pose.velocity_mm_s.x ||
                actor->pose.velocity_mm_s.z)
                rig_walk(actor);
        rig_tick(rig);
    } while (!watcher->written);
}
