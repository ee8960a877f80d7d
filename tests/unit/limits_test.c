// Every limit that a gateway puts on a client: that honest use passes, and what happens beyond.
#include <string.h>

#include "tests/unit/rig_checks.h"

static const Roam__Input STAND = ROAM__INPUT__INIT;

static void report_backlog(rig_t *rig, const rig_client_t *client, size_t bytes)
{
    gateway_client_backlog(rig->gateway, client->id, bytes, rig->now_us);
}

static void ping_for_s(rig_t *rig, rig_client_t *client, uint32_t seconds)
{
    for (uint32_t i = 0; i < seconds; i++) {
        probe_say_ping(&client->probe);
        rig_run_ms(rig, 1000);
    }
}

// A frame of that size with nothing but a field from the future, which is ignored.
static void say_padding(probe_t *probe, size_t size)
{
    buffer_put_varint(&probe->out, size);
    buffer_put_varint(&probe->out, 15 << 3 | 2);
    buffer_put_varint(&probe->out, size - 3);
    memset(buffer_extend(&probe->out, size - 3), 0, size - 3);
}

static void frames_may_be_cut_anywhere(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_join(rig, "alice");
    probe_t said = {0};
    probe_say_ping(&said);
    say_padding(&said, 200);
    probe_say_ping(&said);
    for (size_t piece = 1; piece <= said.out.size; piece++)
        for (size_t at = 0; at < said.out.size; at += piece)
            gateway_client_received(
                rig->gateway, client->id,
                (bytes_t){said.out.data + at, min_u64(piece, said.out.size - at)}, rig->now_us);
    RUN_UNTIL(rig, 10, client->probe.pongs == 2 * said.out.size);
    probe_free(&said);
}

static void an_oversize_frame_is_refused_by_its_first_bytes(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_join(rig, "alice");
    say_padding(&client->probe, CLIENT_FRAME_MAX);
    probe_say_ping(&client->probe);
    RUN_UNTIL(rig, 10, client->probe.pongs);
    buffer_put_varint(&client->probe.out, CLIENT_FRAME_MAX + 1);
    assert_refused(rig, client, LIMIT, "frame_size");
}

static void garbage_and_bad_inputs_are_refused(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_connect(rig, "127.0.0.1");
    buffer_append(&client->probe.out, "\3\xff\xff\xff", 4);
    assert_refused(rig, client, PROTOCOL, "malformed");

    client = rig_join(rig, "gap");
    client->probe.inputs_sent++;
    probe_say_input(&client->probe, STAND);
    assert_refused(rig, client, PROTOCOL, "input_order");

    Roam__Input input = STAND;
    input.forward = INT32_MAX;
    client = rig_join(rig, "fast");
    probe_say_input(&client->probe, input);
    assert_refused(rig, client, PROTOCOL, "input_malformed");

    input = STAND;
    input.repeats = 500;
    client = rig_join(rig, "early");
    for (int i = 0; i < 3; i++) probe_say_input(&client->probe, input);
    assert_refused(rig, client, LIMIT, "input_count");
}

static void an_honest_rate_and_the_burst_after_a_stall_pass_but_a_flood_does_not(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_join(rig, "alice");
    for (int i = 0; i < 2500; i++) {
        probe_say_ping(&client->probe);
        rig_run_ms(rig, 12);
    }
    rig_run_ms(rig, 9000);
    for (int i = 0; i < 9 * 70; i++) probe_say_ping(&client->probe);
    RUN_UNTIL(rig, 10, client->probe.pongs == 2500 + 9 * 70);

    for (uint32_t i = 0; i < rig->config.limits.messages.burst; i++) probe_say_ping(&client->probe);
    assert_refused(rig, client, LIMIT, "message_rate");
}

static void pings_that_come_together_cost_one_write(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_connect(rig, "127.0.0.1");
    for (int i = 0; i < 100; i++) probe_say_ping(&client->probe);
    size_t before = rig->cores[0].outbox->entries.count;
    gateway_client_received(rig->gateway, client->id, buffer_bytes(&client->probe.out),
                            rig->now_us);
    client->probe.out.size = 0;
    assert_int_equal(rig->cores[0].outbox->entries.count, before + 1);
    RUN_UNTIL(rig, 10, client->probe.pongs == 100);
}

static void too_many_bytes_are_refused_though_the_messages_are_few(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_join(rig, "alice");
    for (int i = 0; i < 1000 && !client->closed; i++) {
        say_padding(&client->probe, CLIENT_FRAME_MAX);
        rig_run_ms(rig, 20);
    }
    assert_refused(rig, client, LIMIT, "byte_rate");
}

static void pings_do_not_put_off_the_time_to_log_in(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_connect(rig, "127.0.0.1");
    ping_for_s(rig, client, 4);
    assert_false(client->closed);
    ping_for_s(rig, client, 1);
    assert_refused(rig, client, TIMEOUT, "login_time");
    assert_true(client->probe.retry);
}

static void a_client_that_finishes_no_frame_for_ten_seconds_is_gone(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_join(rig, "alice");
    probe_say_ping(&client->probe);
    buffer_put_varint(&client->probe.out, 100);
    for (int second = 0; second < 10; second++) {
        assert_false(client->closed);
        buffer_put_varint(&client->probe.out, 0);
        rig_run_ms(rig, 1000);
    }
    assert_refused(rig, client, TIMEOUT, "idle");
}

static void a_stall_of_the_gateway_times_nobody_out(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_connect(rig, "127.0.0.1");
    rig->now_us += UINT64_C(30) * US_PER_S;
    rig_run_ms(rig, 500);
    assert_false(client->closed);
}

static void a_full_gateway_refuses_newcomers_and_keeps_those_inside(void **state)
{
    rig_t *rig = *state;
    rig->config.limits.connections = 2;
    rig_start(rig);
    rig_client_t *alice = rig_join(rig, "alice"), *bob = rig_join(rig, "bob");
    rig_client_t *client = rig_connect(rig, "127.0.0.1");
    assert_refused(rig, client, FULL, "connections");
    assert_true(client->probe.retry && !alice->closed && !bob->closed);

    // Those who wait out their grace period take up room of another kind.
    rig_disconnect(rig, bob);
    rig_disconnect(rig, rig_join(rig, "carol"));
    rig_disconnect(rig, rig_join(rig, "dave"));
    client = rig_connect(rig, "127.0.0.1");
    probe_say_guest(&client->probe, "erin");
    assert_refused(rig, client, FULL, "sessions");
}

static void one_address_holds_only_so_many_connections(void **state)
{
    rig_t *rig = *state;
    rig->config.limits.connections_per_address = 1;
    failure_t failure;
    assert_true(networks_add(&rig->config.exempt, "10.0.0.0/8", &failure));
    rig_start(rig);
    const char *admitted[] = {"192.0.2.1", "192.0.2.2", "2001:db8::1", "2001:db8:0:1::1",
                              "10.1.1.1",  "10.1.1.1",  "127.0.0.1",   "127.0.0.1",
                              "::1",       "::1"};
    for (size_t i = 0; i < COUNT_OF(admitted); i++) rig_connect(rig, admitted[i]);
    rig_run_ms(rig, 500);
    assert_int_equal(rig_figure(rig, "connections"), COUNT_OF(admitted));

    rig_client_t *client = rig_connect(rig, "192.0.2.1");
    assert_refused(rig, client, FULL, "address_connections");
    client = rig_connect(rig, "2001:db8::ffff");
    assert_refused(rig, client, FULL, "address_connections");
    rig_disconnect(rig, rig->clients.items[0]);
    client = rig_connect(rig, "192.0.2.1");
    rig_run_ms(rig, 100);
    assert_false(client->closed);
}

static void one_address_connects_only_so_often_and_only_so_many_are_remembered(void **state)
{
    rig_t *rig = *state;
    rig->config.limits.connections = 1;
    rig->config.limits.connects_per_address = (rate_t){.per_s = 1, .burst = 1};
    rig_start(rig);
    const char *addresses[] = {"192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4"};
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        rig_disconnect(rig, rig_connect(rig, addresses[i]));
    rig_client_t *client = rig_connect(rig, "192.0.2.1");
    assert_refused(rig, client, FULL, "address_rate");
    client = rig_connect(rig, "192.0.2.5");
    assert_refused(rig, client, FULL, "addresses");

    rig_run_ms(rig, 1300);
    client = rig_connect(rig, "192.0.2.5");
    rig_run_ms(rig, 100);
    assert_false(client->closed);
}

static void a_map_is_served_but_not_without_end(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    uint64_t hash = rig->world->rules.maps[0].blob_hash;
    rig_client_t *client = rig_join(rig, "alice");
    probe_ask_for_map(&client->probe, hash, 0);
    RUN_UNTIL(rig, 10, client->probe.map.size);
    assert_int_equal(hash_bytes(buffer_bytes(&client->probe.map)), hash);
    for (int i = 0; i < 100 && !client->closed; i++) {
        probe_ask_for_map(&client->probe, hash, 0);
        rig_run_ms(rig, RIG_STEP_MS);
    }
    assert_refused(rig, client, LIMIT, "map_rate");

    client = rig_join(rig, "greedy");
    for (int i = 0; i < 17; i++) probe_ask_for_map(&client->probe, hash, 0);
    assert_refused(rig, client, LIMIT, "map_rate");
    client = rig_join(rig, "lost");
    probe_ask_for_map(&client->probe, hash + 1, 0);
    assert_refused(rig, client, PROTOCOL, "map_request");
    client = rig_join(rig, "beyond");
    probe_ask_for_map(&client->probe, hash, UINT32_MAX);
    assert_refused(rig, client, PROTOCOL, "map_request");
}

static uint32_t snapshots_in_a_second(rig_t *rig, rig_client_t *client)
{
    rig_run_ms(rig, 100);
    uint32_t before = client->probe.snapshots;
    ping_for_s(rig, client, 1);
    return client->probe.snapshots - before;
}

static void snapshots_are_skipped_while_a_backlog_lasts(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *slow = rig_join(rig, "slow"), *other = rig_join(rig, "other");
    size_t congested = rig->config.limits.congested_bytes;
    report_backlog(rig, slow, congested);
    assert_int_equal(snapshots_in_a_second(rig, slow), 10);
    report_backlog(rig, slow, congested + 1);
    assert_int_equal(snapshots_in_a_second(rig, slow), 0);
    assert_int_equal(snapshots_in_a_second(rig, other), 10);
    report_backlog(rig, slow, congested - 1);
    assert_int_equal(snapshots_in_a_second(rig, slow), 0);
    assert_int_equal(rig_figure(rig, "clients_congested"), 1);
    report_backlog(rig, slow, congested / 2);
    assert_int_equal(snapshots_in_a_second(rig, slow), 10);
    assert_int_equal(rig_figure(rig, "clients_congested"), 0);
}

static void a_backlog_may_last_as_long_as_it_shrinks(void **state)
{
    rig_t *rig = *state;
    rig->config.limits.stall_ms = 3000;
    rig_start(rig);
    rig_client_t *client = rig_join(rig, "alice");
    for (size_t bytes = 10000; bytes > 9995; bytes--) {
        report_backlog(rig, client, bytes);
        ping_for_s(rig, client, 2);
    }
    assert_false(client->closed);
    ping_for_s(rig, client, 1);
    assert_refused(rig, client, TOO_SLOW, "stalled");
    assert_int_equal(rig_figure(rig, "client_backlog_bytes"), 0);
    assert_int_equal(rig_figure(rig, "clients_congested"), 0);
}

static void backlogs_are_limited_one_by_one_and_together(void **state)
{
    rig_t *rig = *state;
    gateway_limits_t *limits = &rig->config.limits;
    limits->all_backlogs_bytes = limits->backlog_bytes;
    rig_start(rig);
    rig_client_t *first = rig_join(rig, "first"), *second = rig_join(rig, "second");
    rig_client_t *modest = rig_join(rig, "modest");
    report_backlog(rig, first, limits->backlog_bytes);
    report_backlog(rig, modest, 10);
    report_backlog(rig, second, limits->backlog_bytes / 2);
    assert_refused(rig, second, TOO_SLOW, "all_backlogs");
    assert_false(first->closed || modest->closed);
    report_backlog(rig, first, limits->backlog_bytes + 1);
    assert_refused(rig, first, TOO_SLOW, "backlog");
}

static void a_flood_of_refusals_is_counted_in_full_and_logged_in_part(void **state)
{
    rig_t *rig = *state;
    rig->config.limits.connections = 1;
    rig_start(rig);
    rig_connect(rig, "127.0.0.1");
    for (int i = 0; i < 1000; i++) rig_disconnect(rig, rig_connect(rig, "127.0.0.1"));
    rig_run_ms(rig, RIG_STEP_MS);
    assert_int_equal(rig_figure(rig, "refused_connections_total"), 1000);
    assert_in_range(rig->log.size, 1, 4000);
}

static void taking_an_input_allocates_nothing(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_join(rig, "alice");
    uint64_t allocations = 0;
    for (int step = 0; step < 300; step++) {
        probe_say_input(&client->probe, STAND);
        uint64_t before = memory_allocations();
        gateway_client_received(rig->gateway, client->id, buffer_bytes(&client->probe.out),
                                rig->now_us);
        if (step >= 150) allocations += memory_allocations() - before;
        client->probe.out.size = 0;
        rig_run_ms(rig, 36);
    }
    assert_int_equal(allocations, 0);
    RUN_UNTIL(rig, 200, client->probe.ack == 300);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(frames_may_be_cut_anywhere),
        RIG_TEST(an_oversize_frame_is_refused_by_its_first_bytes),
        RIG_TEST(garbage_and_bad_inputs_are_refused),
        RIG_TEST(an_honest_rate_and_the_burst_after_a_stall_pass_but_a_flood_does_not),
        RIG_TEST(pings_that_come_together_cost_one_write),
        RIG_TEST(too_many_bytes_are_refused_though_the_messages_are_few),
        RIG_TEST(pings_do_not_put_off_the_time_to_log_in),
        RIG_TEST(a_client_that_finishes_no_frame_for_ten_seconds_is_gone),
        RIG_TEST(a_stall_of_the_gateway_times_nobody_out),
        RIG_TEST(a_full_gateway_refuses_newcomers_and_keeps_those_inside),
        RIG_TEST(one_address_holds_only_so_many_connections),
        RIG_TEST(one_address_connects_only_so_often_and_only_so_many_are_remembered),
        RIG_TEST(a_map_is_served_but_not_without_end),
        RIG_TEST(snapshots_are_skipped_while_a_backlog_lasts),
        RIG_TEST(a_backlog_may_last_as_long_as_it_shrinks),
        RIG_TEST(backlogs_are_limited_one_by_one_and_together),
        RIG_TEST(a_flood_of_refusals_is_counted_in_full_and_logged_in_part),
        RIG_TEST(taking_an_input_allocates_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
