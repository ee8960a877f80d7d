// Random worlds through the encoder and the view. The rig checks every snapshot by brute force.
#include <math.h>

#include "tests/unit/sight_rig.h"
#include "tests/unit/test.h"

enum { ACTORS = 60, WATCHERS = 12, HALF_SIDE_MM = 55000 };

static int32_t draw(rig_t *rig, int64_t low, int64_t high)
{
    return (int32_t)random_between(&rig->random, low, high);
}

static vec3_t draw_vector(rig_t *rig, int64_t limit)
{
    int32_t x = draw(rig, -limit, limit), y = draw(rig, -limit, limit);
    return (vec3_t){x, y, draw(rig, -limit, limit)};
}

static void draw_bytes(rig_t *rig, buffer_t *bytes, size_t most)
{
    bytes->size = 0;
    for (int32_t size = draw(rig, 0, (int64_t)most); size > 0; size--)
        *buffer_extend(bytes, 1) = (uint8_t)draw(rig, 0, 255);
}

static void populate(rig_t *rig, int32_t centre_mm)
{
    for (int i = 0; i < ACTORS; i++) {
        vec3_t offset = draw_vector(rig, HALF_SIDE_MM);
        actor_t *actor = rig_add(rig, centre_mm + offset.x, centre_mm + offset.z);
        actor->speed_mm_s = 5000;
        actor->range_mm = i % 4 == 3 ? (uint32_t)draw(rig, 5, 300) * 1000 : 0;
        if (i < WATCHERS) rig_watch(rig, actor, false);
    }
}

// A pose as reported mode may give it: any rotation, and rates that need not agree with it.
static void tumble(rig_t *rig, actor_t *actor)
{
    double angle = (double)(rig->tick % 1000) * 0.07, lean = (double)(actor->entity % 7) * 0.5;
    double sine = sin(angle / 2) * QUAT_ONE;
    pose_t *pose = &actor->pose;
    pose->rotation =
        (quat16_t){(int16_t)(sine * cos(lean) * 0.8), (int16_t)(sine * sin(lean)),
                   (int16_t)(sine * cos(lean) * 0.6), (int16_t)(cos(angle / 2) * QUAT_ONE)};
    pose->angular_velocity_mrad_s = (vec3_t){
        (int32_t)(1680 * cos(lean)), (int32_t)(2100 * sin(lean)), (int32_t)(1260 * cos(lean))};
    pose->position_mm.y = (int32_t)(3000 * sin(angle));
    if (draw(rig, 0, 30) != 0) return;
    pose->velocity_mm_s = draw_vector(rig, INT32_MAX);
    pose->acceleration_mm_s2 = draw_vector(rig, INT32_MAX);
    pose->angular_velocity_mrad_s = draw_vector(rig, INT32_MAX);
}

static void disturb(rig_t *rig, actor_t *actor, int32_t centre_mm)
{
    switch (draw(rig, 0, 900)) {
    case 0: actor->hidden = true; break;
    case 1:
    case 2: actor->hidden = false; break;
    case 3: draw_bytes(rig, &actor->public_data, PUBLIC_DATA_MAX); break;
    case 4: draw_bytes(rig, &actor->name, 64); break;
    case 5: actor->kind = (uint32_t)random_next(&rig->random) >> draw(rig, 0, 31); break;
    case 6:
    case 7: draw_bytes(rig, &actor->status, 12); break;
    case 8: actor->pose.animation = (uint8_t)draw(rig, 0, 255); return;
    case 9: actor->pose.aim_pitch = (int16_t)draw(rig, INT16_MIN, INT16_MAX); return;
    case 10: actor->pose.motion = (uint8_t)draw(rig, 0, MOTION_FALLING); return;
    case 11: actor->speed_mm_s = actor->turn_rad_s = 0; return;
    case 12: actor->speed_mm_s = draw(rig, 1, 30000); return;
    case 13: actor->y_mm = draw(rig, -100000, 100000); return;
    case 14:
        actor->map = draw(rig, 0, 3) == 0;
        actor->x_mm = centre_mm + draw(rig, -HALF_SIDE_MM, HALF_SIDE_MM);
        actor->pose.teleports++;
        return;
    case 15: actor->congested = true; return;
    case 16:
    case 17:
    case 18: actor->congested = false; return;
    case 19:
    case 20:
        if (actor->viewer) rig_watch(rig, actor, false);
        if (!actor->viewer && actor->subject) rig_withdraw(rig, actor);
        return;
    default:
        if (!actor->subject && draw(rig, 0, 5) == 0) rig_place(rig, actor);
        return;
    }
    rig_describe(rig, actor);
}

static void stir(rig_t *rig, int32_t centre_mm)
{
    for (size_t i = 0; i < rig->count; i++) {
        actor_t *actor = &rig->actors[i];
        disturb(rig, actor, centre_mm);
        if (actor->speed_mm_s != 0)
            rig_wander(rig, actor, centre_mm, HALF_SIDE_MM);
        else
            rig_walk(actor);
        if (i % 5 == 4) tumble(rig, actor);
    }
    if (draw(rig, 0, 200) == 0) rig->tick += (uint64_t)draw(rig, 1, 4000);
    if (draw(rig, 0, 300) == 0) rig_hand_over(rig, false);
    rig_tick(rig);
}

static void views_match_brute_force_anywhere_and_at_any_time(void **state)
{
    (void)state;
    static const int32_t CENTRES_MM[] = {0, 100000000, -1073000000};
    static const uint64_t TICKS[] = {0, UINT32_MAX - 200, 53000000000, UINT64_MAX - 1000000};
    for (uint64_t seed = 1; seed <= 12; seed++) {
        rig_t *rig = rig_new(seed, TICKS[seed % 4]);
        populate(rig, CENTRES_MM[seed % 3]);
        for (int tick = 0; tick < 600; tick++) stir(rig, CENTRES_MM[seed % 3]);
        rig_destroy(&rig);
    }
}

// Whatever the client is told is current must be true, however little it is told.
static void check_what_is_vouched_for(const rig_t *rig, const actor_t *watcher)
{
    for (const actor_t *actor = rig->actors; actor < rig->actors + rig->count; actor++) {
        const view_entry_t *entry = view_find(watcher->view, actor->entity);
        if (!entry || entry->refreshed_tick != rig->tick || entry->lingering) continue;
        assert_true(vec3_ground_distance2(entry->pose.position_mm, actor->pose.position_mm) <=
                    300 * 300);
    }
}

static void views_recover_from_any_budget_and_cap(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 8; seed++) {
        rig_t *rig = rig_new(seed, 1000);
        rig->exact = false;
        rig->world->view_cap = (uint32_t)draw(rig, 1, 40);
        rig->world->client_bytes_per_s = 100u << seed;
        populate(rig, 0);
        for (int tick = 0; tick < 400; tick++) {
            stir(rig, 0);
            for (int i = 0; i < WATCHERS; i++)
                if (rig->actors[i].written) check_what_is_vouched_for(rig, &rig->actors[i]);
        }

        rig->world->view_cap = ACTORS;
        rig->world->client_bytes_per_s = 1000000;
        for (int i = 0; i < WATCHERS; i++) rig->actors[i].congested = false;
        for (int tick = 0; tick < 8 * RIG_PERIOD; tick++) rig_tick(rig);
        rig->exact = true;
        for (int tick = 0; tick < 30; tick++) stir(rig, 0);
        rig_destroy(&rig);
    }
}

static void check_nearby(rig_t *rig)
{
    actor_t probe = {.pose.position_mm = draw_vector(rig, HALF_SIDE_MM)};
    uint32_t radius_mm = (uint32_t)draw(rig, 0, 1 << draw(rig, 12, 30));
    void *owners[ACTORS + 1];
    size_t count =
        sight_nearby(rig->sight, 0, probe.pose.position_mm, radius_mm, owners, ACTORS + 1);
    for (const actor_t *actor = rig->actors; actor < rig->actors + rig->count; actor++) {
        size_t times = 0;
        for (size_t i = 0; i < count; i++) times += owners[i] == actor;
        assert_int_equal(times, actor->subject && actor->map == 0 &&
                                    rig_distance_mm(&probe, actor) <= radius_mm);
    }
    if (count > 1)
        assert_int_equal(sight_nearby(rig->sight, 0, probe.pose.position_mm, radius_mm, owners, 1),
                         1);
}

static void nearby_matches_brute_force_before_and_after_the_advance(void **state)
{
    (void)state;
    rig_t *rig = rig_new(5, 0);
    populate(rig, 0);
    for (int tick = 0; tick < 300; tick++) {
        for (actor_t *actor = rig->actors; actor < rig->actors + rig->count; actor++) {
            disturb(rig, actor, 0);
            rig_wander(rig, actor, 0, HALF_SIDE_MM);
            if (actor->subject) sight_move(rig->sight, actor->subject, actor->map, &actor->pose);
        }
        check_nearby(rig);
        rig_tick(rig);
        check_nearby(rig);
    }
    rig_destroy(&rig);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(views_match_brute_force_anywhere_and_at_any_time),
        cmocka_unit_test(views_recover_from_any_budget_and_cap),
        cmocka_unit_test(nearby_matches_brute_force_before_and_after_the_advance),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
