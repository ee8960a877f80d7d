// What a client sees in particular scenes. Unless `exact` is off, the rig also checks each
// snapshot against brute force.
#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "tests/unit/sight_rig.h"
#include "tests/unit/test.h"

static int set_up(void **state)
{
    rig_t *rig = *state = rig_new(1, 1000);
    rig_watch(rig, rig_add(rig, 0, 0), false);
    return 0;
}

static int tear_down(void **state)
{
    rig_t *rig = *state;
    rig_destroy(&rig);
    return 0;
}

static actor_t *add_runner(rig_t *rig, int32_t x_mm, int32_t z_mm, double speed_mm_s)
{
    actor_t *runner = rig_add(rig, x_mm, z_mm);
    runner->heading = M_PI / 2; // Along x.
    runner->speed_mm_s = speed_mm_s;
    rig_walk(runner);
    return runner;
}

static void add_crowd(rig_t *rig, int count, int32_t half_side_mm)
{
    for (int i = 0; i < count; i++) {
        int32_t x_mm = (int32_t)random_between(&rig->random, -half_side_mm, half_side_mm);
        int32_t z_mm = (int32_t)random_between(&rig->random, -half_side_mm, half_side_mm);
        add_runner(rig, x_mm, z_mm, 5000)->heading = i;
    }
}

// The watcher is actor 0.
static void snapshots(rig_t *rig, int count)
{
    for (int i = 0; i < count; i++) rig_snapshot(rig, rig->actors);
}

static void wandering_snapshot(rig_t *rig, int32_t half_side_mm)
{
    do {
        for (size_t i = 1; i < rig->count; i++) rig_wander(rig, &rig->actors[i], 0, half_side_mm);
        rig_tick(rig);
    } while (!rig->actors[0].written);
}

static const view_entry_t *seen(const rig_t *rig, const actor_t *actor)
{
    const view_entry_t *entry = view_find(rig->actors[0].view, actor->entity);
    assert_non_null(entry);
    return entry;
}

static void a_player_who_grazes_the_edge_enters_and_leaves_in_turn(void **state)
{
    rig_t *rig = *state;
    actor_t *watcher = rig->actors, *grazer = rig_add(rig, 60000, 0);
    snapshots(rig, 2);
    for (uint32_t round = 1; round <= 3; round++) {
        static const int32_t PATH_MM[] = {50001, 50000, 55000, 49000, 55001, 50001};
        for (size_t i = 0; i < COUNT_OF(PATH_MM); i++) {
            grazer->pose.position_mm.x = PATH_MM[i];
            snapshots(rig, 1);
            assert_int_equal(view_count(watcher->view), i >= 1 && i <= 3);
        }
        assert_int_equal(watcher->enters, round);
        assert_int_equal(watcher->leaves, round);
    }
}

static void a_body_between_two_quanta_costs_no_bytes_and_does_not_shimmer(void **state)
{
    rig_t *rig = *state;
    actor_t *body = rig_add(rig, 40000 + 64, 4);
    snapshots(rig, 2);
    size_t bytes = rig->actors[0].bytes;
    for (int i = 0; i < 100; i++) {
        body->pose.position_mm.x += i % 2 ? 1 : -1;
        snapshots(rig, 1);
        assert_true(vec3_equal(seen(rig, body)->pose.position_mm, (vec3_t){40064, 0, 4}));
    }
    assert_int_equal(rig->actors[0].bytes, bytes);
}

static void walking_past_a_body_at_rest_costs_no_bytes(void **state)
{
    rig_t *rig = *state;
    actor_t *watcher = rig->actors;
    rig_add(rig, 1000, 45000);
    watcher->speed_mm_s = 5000;
    snapshots(rig, 2);
    size_t bytes = watcher->bytes;
    snapshots(rig, 170);
    assert_int_equal(view_count(watcher->view), 1);
    assert_int_equal(watcher->bytes, bytes);
}

static void a_walker_who_stops_rests_exactly_there_at_any_distance(void **state)
{
    rig_t *rig = *state;
    for (int i = 1; i <= 9; i++) add_runner(rig, 0, i * 5000, i % 2 ? 5000 : 150);
    snapshots(rig, 7);
    for (size_t i = 1; i < rig->count; i++) rig->actors[i].speed_mm_s = 0;
    snapshots(rig, 1);
    size_t bytes = rig->actors[0].bytes;
    for (int round = 0; round < 30; round++) {
        for (size_t i = 1; i < rig->count; i++) {
            const pose_t *pose = &seen(rig, &rig->actors[i])->pose;
            assert_true(vec3_equal(pose->position_mm, rig->actors[i].pose.position_mm));
            assert_true(vec3_equal(pose->velocity_mm_s, (vec3_t){0}));
        }
        snapshots(rig, 1);
    }
    assert_int_equal(rig->actors[0].bytes, bytes);
}

static void a_runner_whose_inputs_stall_is_shown_standing(void **state)
{
    rig_t *rig = *state;
    actor_t *runner = add_runner(rig, 0, 5000, 5000);
    snapshots(rig, 3);
    for (int tick = 0; tick < 2 * RIG_PERIOD; tick++) rig_tick(rig);
    assert_int_equal(runner->pose.velocity_mm_s.x, 5000);
    assert_int_equal(seen(rig, runner)->pose.velocity_mm_s.x, 0);
}

static void a_steady_arc_and_a_fall_need_few_records(void **state)
{
    rig_t *rig = *state;
    add_runner(rig, 0, 5000, 5000)->turn_rad_s = 1;
    actor_t *faller = rig_add(rig, 0, 8000);
    faller->pose.motion = MOTION_FALLING;
    faller->pose.acceleration_mm_s2.y = -rig->world->rules.movement.gravity_mm_s2;
    for (int tick = 0; tick < 60; tick++) {
        int32_t before_mm_s = faller->pose.velocity_mm_s.y;
        faller->pose.velocity_mm_s.y += faller->pose.acceleration_mm_s2.y / RIG_STEP_HZ;
        faller->pose.position_mm.y +=
            (before_mm_s + faller->pose.velocity_mm_s.y) / 2 / RIG_STEP_HZ;
        rig_walk(&rig->actors[1]);
        rig_tick(rig);
    }
    assert_in_range(sight_counters(rig->sight)->records, 1, 8);
    assert_int_equal(seen(rig, faller)->pose.acceleration_mm_s2.y,
                     faller->pose.acceleration_mm_s2.y);
}

static void the_same_slow_walk_looks_the_same_100_km_out_and_after_50_days(void **state)
{
    enum { OUT_MM = 100 * 1024 * 1024 };
    rig_t *near = *state, *far = rig_new(1, 1000 + UINT64_C(50) * 86400 * RIG_STEP_HZ);
    rig_watch(far, rig_add(far, OUT_MM, OUT_MM), false);
    actor_t *here = add_runner(near, 0, 20000, 70),
            *there = add_runner(far, OUT_MM, OUT_MM + 20000, 70);
    for (int i = 0; i < 1000; i++) {
        snapshots(near, 1);
        snapshots(far, 1);
        assert_int_equal(seen(near, here)->pose.position_mm.x + OUT_MM,
                         seen(far, there)->pose.position_mm.x);
    }
    assert_in_range(seen(near, here)->pose.position_mm.x, 6900, 7100);
    rig_destroy(&far);
}

static void a_teleport_of_any_length_is_announced_once(void **state)
{
    rig_t *rig = *state;
    view_t *view = rig->actors[0].view;
    actor_t *actor = rig_add(rig, -45000, 0);
    static const int32_t JUMPS_MM[] = {90000, 500, 1};
    for (size_t i = 0; i < COUNT_OF(JUMPS_MM); i++) {
        snapshots(rig, 100);
        assert_int_equal(view_change_count(view), 0);
        actor->pose.position_mm.x += JUMPS_MM[i];
        actor->pose.teleports++;
        snapshots(rig, 1);
        assert_int_equal(view_change_count(view), 1);
        assert_int_equal(view_change(view, 0).what, VIEW_TELEPORTED);
        assert_int_equal(seen(rig, actor)->pose.position_mm.x, actor->pose.position_mm.x);
    }
}

static void a_leap_by_the_length_at_which_spots_wrap_is_noticed(void **state)
{
    rig_t *rig = *state;
    actor_t *watcher = rig->actors, *actor = rig_add(rig, 1000, 0);
    for (size_t expected = 1, i = 0; i < 5; i++, expected = !expected) {
        snapshots(rig, 3);
        assert_int_equal(view_count(watcher->view), expected);
        (i % 2 ? watcher : actor)->pose.position_mm.x += 64 << 16;
    }
    watcher->pose.position_mm.x += 64 << 16;
    snapshots(rig, 3);
    watcher->pose.position_mm.x += 64 << 16;
    snapshots(rig, 1);
    assert_int_equal(view_count(watcher->view), 0);
}

static void a_status_travels_without_the_rest_of_the_look(void **state)
{
    rig_t *rig = *state;
    actor_t *watcher = rig->actors, *actor = rig_add(rig, 1000, 0);
    buffer_extend(&actor->public_data, PUBLIC_DATA_MAX);
    rig_describe(rig, actor);
    snapshots(rig, 2);
    buffer_assign(&actor->status, bytes_of_text("42"));
    rig_describe(rig, actor);
    snapshots(rig, 1);
    assert_int_equal(view_change(watcher->view, 0).what, VIEW_STATUS_CHANGED);
    assert_in_range(watcher->snapshot_bytes, 3, 6);
}

static void a_subject_inherits_nothing_from_the_one_whose_room_it_takes(void **state)
{
    rig_t *rig = *state;
    for (int round = 0; round < 3; round++) {
        actor_t *actor = rig_add(rig, 1000, 0);
        snapshots(rig, 1);
        buffer_assign(&actor->status, bytes_of_text("hurt"));
        rig_describe(rig, actor);
        snapshots(rig, 1);
        assert_int_equal(seen(rig, actor)->look.status.size, 4);
        rig_withdraw(rig, actor);
        snapshots(rig, 1);
    }
}

static void an_entity_that_is_replaced_between_snapshots_stays_in_view(void **state)
{
    rig_t *rig = *state;
    actor_t *actor = add_runner(rig, 0, 1000, 5000);
    snapshots(rig, 2);
    rig_withdraw(rig, actor);
    rig_tick(rig);
    rig_place(rig, actor);
    snapshots(rig, 2);
    assert_int_equal(sight_counters(rig->sight)->enters, 1);
    assert_int_equal(rig->actors[0].leaves, 0);
}

// Hands the watcher over twice among runners that all go the same way.
static void check_handover(rig_t *rig, int runners)
{
    actor_t *watcher = rig->actors;
    watcher->speed_mm_s = 5000;
    watcher->heading = M_PI / 2;
    for (int i = 0; i < runners; i++) add_runner(rig, 0, 500 + i * 54000 / runners, 5000);
    rig->exact = false;
    snapshots(rig, 120);
    assert_int_equal(view_count(watcher->view), runners);
    for (int i = 0; i < runners; i++) view_entry(watcher->view, (size_t)i)->user = rig;

    int32_t drawn_mm[RIG_ACTORS_MAX] = {0};
    for (int snapshot = 0; snapshot < 150; snapshot++) {
        if (snapshot == 1 || snapshot == 4) rig_hand_over(rig, false);
        snapshots(rig, 1);
        assert_int_equal(view_change_count(watcher->view), 0);
        for (size_t i = 1; i < rig->count; i++) {
            const view_entry_t *entry = seen(rig, &rig->actors[i]);
            assert_ptr_equal(entry->user, rig);
            assert_true(entry->pose.position_mm.x >= drawn_mm[i]);
            drawn_mm[i] = entry->pose.position_mm.x;
        }
    }
    rig->exact = true;
    snapshots(rig, 1);
}

static void nobody_blinks_or_steps_back_at_a_handover(void **state)
{
    check_handover(*state, 70);
}

static void nor_when_the_budget_needs_seconds_to_name_them_all(void **state)
{
    rig_t *rig = *state;
    rig->world->client_bytes_per_s = 2000;
    check_handover(rig, 400);
}

static void whom_a_recovery_leaves_out_coasts_stands_and_goes_after_3_s(void **state)
{
    rig_t *rig = *state;
    actor_t *lost = add_runner(rig, 0, 5000, 10000), *late = add_runner(rig, 0, 6000, 1000);
    snapshots(rig, 3);
    int32_t last_mm = lost->pose.position_mm.x;
    rig_withdraw(rig, lost);
    rig_withdraw(rig, late);
    rig_hand_over(rig, true);
    snapshots(rig, 1);
    uint64_t restart_tick = rig->tick;
    while (rig->tick < restart_tick + 3 * RIG_STEP_HZ) {
        assert_true(seen(rig, lost)->lingering);
        assert_in_range(seen(rig, lost)->pose.position_mm.x, last_mm, last_mm + 2500);
        if (!late->subject && rig->tick > restart_tick + RIG_STEP_HZ) {
            assert_int_equal(seen(rig, lost)->pose.velocity_mm_s.x, 0);
            rig_place(rig, late);
        }
        snapshots(rig, 1);
    }
    assert_null(view_find(rig->actors[0].view, lost->entity));
    assert_int_equal(rig->actors[0].leaves, 1);
    assert_int_equal(rig->actors[0].enters, 2);
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The distance from the watcher within which there are `count` others.
static double radius_of_nearest(const rig_t *rig, size_t count)
{
    double distances[RIG_ACTORS_MAX];
    for (size_t i = 0; i < rig->count; i++)
        distances[i] = rig_distance_mm(rig->actors, &rig->actors[i]);
    qsort(distances, rig->count, sizeof *distances, compare_doubles);
    return distances[count];
}

static void check_nearest(const rig_t *rig, double radius_mm)
{
    for (size_t i = 1; i < rig->count; i++)
        if (rig_distance_mm(rig->actors, &rig->actors[i]) <= radius_mm)
            rig_check_entry(rig, rig->actors, &rig->actors[i]);
}

static void a_capped_view_holds_the_nearest(void **state)
{
    rig_t *rig = *state;
    rig->exact = false;
    rig->world->view_cap = 40;
    add_crowd(rig, 300, 30000);
    for (int i = 0; i < 100; i++) {
        wandering_snapshot(rig, 30000);
        assert_int_equal(view_count(rig->actors[0].view), 40);
        // A newcomer must be a tenth nearer than the farthest, which is no nearer than the 40th.
        check_nearest(rig, radius_of_nearest(rig, 40) / 1.11);
    }
    assert_int_equal(sight_counters(rig->sight)->capped, 100);
}

static uint64_t oldest_ticks(const rig_t *rig)
{
    uint64_t oldest = 0;
    for (size_t i = 0; i < view_count(rig->actors[0].view); i++)
        oldest = max_u64(oldest, rig->tick - view_entry(rig->actors[0].view, i)->refreshed_tick);
    return oldest;
}

static void a_64_kbit_client_among_1000_movers_has_the_near_fresh_and_none_starved(void **state)
{
    rig_t *rig = *state;
    rig->exact = false;
    rig->world->client_bytes_per_s = 8000;
    add_crowd(rig, 1000, 17500);
    for (size_t i = 1; i <= 150; i++) {
        wandering_snapshot(rig, 17500);
        assert_true(rig->actors[0].bytes <= (i + 2) * 800 + 40); // Two are the restart's loan.
        if (i < 60) continue;
        assert_true(rig->actors[0].bytes <= i * 800 + 40);
        assert_int_equal(view_count(rig->actors[0].view), 500);
        check_nearest(rig, radius_of_nearest(rig, 30));
        assert_true(oldest_ticks(rig) <= 2 * RIG_STEP_HZ);
    }
    assert_true(sight_counters(rig->sight)->deferred > 0);
}

static void on_a_tiny_budget_everyone_has_a_turn_and_nobody_flies_off(void **state)
{
    rig_t *rig = *state;
    rig->exact = false;
    rig->world->client_bytes_per_s = 300;
    add_crowd(rig, 30, 10000);
    buffer_extend(&rig->actors[30].public_data, PUBLIC_DATA_MAX);
    rig_describe(rig, &rig->actors[30]);
    const view_t *view = rig->actors[0].view;
    for (int i = 0; i < 600; i++) {
        wandering_snapshot(rig, 10000);
        for (size_t k = 0; k < view_count(view); k++) {
            const view_entry_t *entry = view_entry(view, k);
            if (rig->tick - entry->refreshed_tick > RIG_STEP_HZ / 4)
                assert_true(vec3_equal(entry->pose.velocity_mm_s, (vec3_t){0}));
        }
        assert_true(oldest_ticks(rig) <= 15 * RIG_STEP_HZ);
    }
    assert_int_equal(view_count(view), 30);
    assert_true(rig->actors[0].bytes <= 60 * 300 + 300);
}

static void overload_sheds_far_updates_and_keeps_the_near_exact(void **state)
{
    (void)state;
    uint64_t records_before = UINT64_MAX;
    for (uint32_t overload = 0; overload <= 3; overload++) {
        rig_t *rig = rig_new(1, 0);
        rig_watch(rig, rig_add(rig, 0, 0), false);
        add_crowd(rig, 100, 40000);
        rig->exact = overload == 0;
        rig->overload = overload;
        for (int i = 0; i < 50; i++) {
            wandering_snapshot(rig, 40000);
            check_nearest(rig, 15000);
        }
        const sight_counters_t *counters = sight_counters(rig->sight);
        assert_true(counters->records < records_before);
        assert_int_equal(counters->deferred > 0, overload > 0);
        records_before = counters->records;
        rig_destroy(&rig);
    }
}

static void a_steady_tick_allocates_nothing(void **state)
{
    rig_t *rig = *state;
    add_crowd(rig, 150, 70000);
    for (size_t i = 1; i < rig->count; i++)
        rig->actors[i].viewer = sight_open(rig->sight, rig->actors[i].subject, 0, false);
    uint64_t allocations = 0;
    for (int tick = 0; tick < 400; tick++) {
        if (tick == 100) allocations = memory_allocations();
        for (size_t i = 1; i < rig->count; i++) {
            rig_wander(rig, &rig->actors[i], 0, 70000);
            sight_move(rig->sight, rig->actors[i].subject, 0, &rig->actors[i].pose);
        }
        sight_advance(rig->sight, ++rig->tick, 0);
        for (size_t i = 1 + rig->tick % RIG_PERIOD; i < rig->count; i += RIG_PERIOD) {
            rig->bytes.size = 0;
            sight_write(rig->sight, rig->actors[i].viewer, 0, &rig->bytes);
        }
    }
    assert_true(sight_counters(rig->sight)->leaves > 1000);
    assert_int_equal(memory_allocations(), allocations);
}

#define SCENE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCENE(a_player_who_grazes_the_edge_enters_and_leaves_in_turn),
        SCENE(a_body_between_two_quanta_costs_no_bytes_and_does_not_shimmer),
        SCENE(walking_past_a_body_at_rest_costs_no_bytes),
        SCENE(a_walker_who_stops_rests_exactly_there_at_any_distance),
        SCENE(a_runner_whose_inputs_stall_is_shown_standing),
        SCENE(a_steady_arc_and_a_fall_need_few_records),
        SCENE(the_same_slow_walk_looks_the_same_100_km_out_and_after_50_days),
        SCENE(a_teleport_of_any_length_is_announced_once),
        SCENE(a_leap_by_the_length_at_which_spots_wrap_is_noticed),
        SCENE(a_status_travels_without_the_rest_of_the_look),
        SCENE(a_subject_inherits_nothing_from_the_one_whose_room_it_takes),
        SCENE(an_entity_that_is_replaced_between_snapshots_stays_in_view),
        SCENE(nobody_blinks_or_steps_back_at_a_handover),
        SCENE(nor_when_the_budget_needs_seconds_to_name_them_all),
        SCENE(whom_a_recovery_leaves_out_coasts_stands_and_goes_after_3_s),
        SCENE(a_capped_view_holds_the_nearest),
        SCENE(a_64_kbit_client_among_1000_movers_has_the_near_fresh_and_none_starved),
        SCENE(on_a_tiny_budget_everyone_has_a_turn_and_nobody_flies_off),
        SCENE(overload_sheds_far_updates_and_keeps_the_near_exact),
        SCENE(a_steady_tick_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
