#include <stdlib.h>
#include <string.h>

#include "tests/unit/geometry.h"
#include "tests/unit/test.h"

static void a_map_survives_its_blob_and_the_blob_is_small(void **state)
{
    (void)state;
    failure_t failure;
    for (uint64_t seed = 0; seed <= 20; seed++) {
        map_t *map = seed ? rubble_new(&(random_t){seed}) : yard_new(-50000);
        buffer_t blob = {0}, again = {0};
        map_encode(map, &blob);
        map_t *copy = map_decode(buffer_bytes(&blob), &failure);
        assert_non_null(copy);
        map_encode(copy, &again);
        assert_true(bytes_equal(buffer_bytes(&blob), buffer_bytes(&again)));
        if (!seed) assert_in_range(blob.size, 100, 400);
        buffer_free(&blob);
        buffer_free(&again);
        map_destroy(&map);
        map_destroy(&copy);
    }
}

static void solids_that_touch_become_one_span_and_empty_ground_takes_no_chunks(void **state)
{
    (void)state;
    map_builder_t *builder =
        map_builder_new((rect_t){-1000000000, -1000000000, 1000000000, 1000000000}, 1000);
    static const span_t spans[] = {
        {5000, 6000}, {0, 1000}, {9000, 9500}, {1000, 2000}, {5500, 9000}};
    for (size_t i = 0; i < COUNT_OF(spans); i++)
        map_builder_add_span(builder, 1999999, 3, spans[i]);
    failure_t failure;
    map_t *map = map_builder_finish(&builder, &failure);
    column_t column = map_column(map, 1999999, 3);
    assert_int_equal(column.count, 2);
    assert_memory_equal(column.spans, ((span_t[]){{0, 2000}, {5000, 9500}}), 2 * sizeof(span_t));
    assert_int_equal(map_column(map, 1999998, 3).count, 0);
    assert_int_equal(map_chunk_count(map), 1);
    map_destroy(&map);
}

static void a_map_past_a_limit_says_which(void **state)
{
    (void)state;
    map_builder_t *builder = map_builder_new((rect_t){0, 0, 1000, 1000}, 1000);
    for (int i = 0; i <= MAP_COLUMN_SPANS_MAX; i++)
        assert_int_equal(map_builder_add_span(builder, 0, 0, (span_t){2 * i, 2 * i + 1}),
                         i < MAP_COLUMN_SPANS_MAX);
    failure_t failure;
    assert_null(map_builder_finish(&builder, &failure));
    assert_non_null(strstr(failure.text, "31 solids above one another"));
}

static void a_damaged_blob_is_refused_or_safe_to_walk_on(void **state)
{
    (void)state;
    random_t random = {5};
    map_t *map = rubble_new(&random);
    buffer_t blob = {0};
    map_encode(map, &blob);
    map_destroy(&map);

    failure_t failure;
    movement_rules_t rules = movement_rules_default();
    assert_null(map_decode((bytes_t){blob.data, blob.size - 1}, &failure));
    assert_null(map_decode((bytes_t){0}, &failure));
    for (size_t at = 0; at < blob.size; at++) {
        uint8_t change = (uint8_t)random_between(&random, 1, 255);
        blob.data[at] ^= change;
        map = map_decode(buffer_bytes(&blob), &failure);
        blob.data[at] ^= change;
        if (!map) continue;
        body_t body = body_at(&rules, map, (vec3_t){0});
        body_run(&rules, map, &body, YAW_EAST, 5);
        assert_true(movement_fits(&rules, map, body.position_mm));
        map_destroy(&map);
    }

    buffer_append(&blob, "\x63\x02hi", 4); // A section from a later version.
    map = map_decode(buffer_bytes(&blob), &failure);
    assert_non_null(map);
    map_destroy(&map);
    buffer_free(&blob);
}

static void a_ray_stops_at_the_first_thing_it_meets(void **state)
{
    (void)state;
    map_t *map = yard_new(0);
    map_hit_t hit;
    assert_true(map_raycast(map, metres(10, 0.5, 12), metres(90, 0.5, 12), &hit));
    assert_true(vec3_equal(hit.point_mm, metres(20, 0.5, 12)));
    assert_int_equal(hit.fraction, MAP_FRACTION_ONE / 8);
    assert_true(map_raycast(map, metres(500, 0.5, 12), metres(-500, 0.5, 12), &hit));
    assert_int_equal(hit.point_mm.x, 74000);
    assert_true(map_raycast(map, metres(45, 10, 50), metres(45, -10, 50), &hit));
    assert_in_range(hit.point_mm.y, 2999, 3000);
    assert_true(map_raycast(map, metres(45, 2, 40), metres(45, -2, 60), &hit));
    assert_in_range(hit.point_mm.z, 49995, 50005);
    assert_false(map_raycast(map, metres(45, 0, 40), metres(45, 2.4, 52), NULL));
    assert_false(map_raycast(map, metres(31, 3, 50), metres(59, 3, 50), NULL));
    assert_false(map_raycast(map, (vec3_t){INT32_MIN, INT32_MAX, INT32_MIN},
                             (vec3_t){INT32_MAX, INT32_MAX, INT32_MAX}, NULL));

    assert_false(map_sweep_blocked(map, metres(75, 0, 15), metres(95, 0, 15), 1500));
    assert_true(map_sweep_blocked(map, metres(75, 0, 15), metres(95, 0, 15), 1501));
    map_destroy(&map);
}

// Deep enough that rounding, or the spacing of terrain samples, cannot explain a miss.
static bool is_well_inside(const map_t *map, vec3_t point)
{
    for (int corner = 0; corner < 4; corner++) {
        vec3_t near = {point.x + (corner & 1 ? 3 : -3), point.y - 3,
                       point.z + (corner & 2 ? 3 : -3)};
        if (!map_sweep_blocked(map, near, near, 0))
            return point.y < map_terrain_mm(map, point.x, point.z) - 1500;
    }
    return map_lift_mm(map, point, 0, 1) > point.y + 3;
}

static void rays_agree_with_looking_at_every_point(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        random_t random = {seed};
        map_t *map = rubble_new(&random);
        for (int ray = 0; ray < 200; ray++) {
            int32_t n[6];
            for (size_t i = 0; i < COUNT_OF(n); i++)
                n[i] = (int32_t)random_between(&random, -19900, 19900);
            vec3_t from = {n[0], n[1] / 5 + 4000, n[2]}, to = {n[3], n[4] / 5 + 3000, n[5]};
            map_hit_t hit = {.fraction = MAP_FRACTION_ONE};
            if (map_raycast(map, from, to, &hit)) {
                vec3_t below = {hit.point_mm.x, hit.point_mm.y - 10, hit.point_mm.z};
                assert_false(map_fits(map, below, 3, 20));
            }
            for (int64_t t = 0; t < hit.fraction; t += 128) {
                vec3_t point = {from.x + (to.x - from.x) * t / MAP_FRACTION_ONE,
                                from.y + (to.y - from.y) * t / MAP_FRACTION_ONE,
                                from.z + (to.z - from.z) * t / MAP_FRACTION_ONE};
                if (is_well_inside(map, point)) fail_msg("seed %d, ray %d", (int)seed, ray);
            }
        }
        map_destroy(&map);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_map_survives_its_blob_and_the_blob_is_small),
        cmocka_unit_test(solids_that_touch_become_one_span_and_empty_ground_takes_no_chunks),
        cmocka_unit_test(a_map_past_a_limit_says_which),
        cmocka_unit_test(a_damaged_blob_is_refused_or_safe_to_walk_on),
        cmocka_unit_test(a_ray_stops_at_the_first_thing_it_meets),
        cmocka_unit_test(rays_agree_with_looking_at_every_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
