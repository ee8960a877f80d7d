// Who a gateway lets in.
#include <string.h>

#include "tests/unit/rig_checks.h"

static rig_client_t *greet(rig_t *rig, Roam__Hello hello)
{
    rig_client_t *client = rig_connect(rig, "127.0.0.1");
    probe_say_hello(&client->probe, &hello);
    return client;
}

static Roam__Hello as_guest(const char *name)
{
    Roam__Hello hello = probe_hello();
    hello.guest_name = field_of_bytes(bytes_of_text(name));
    return hello;
}

// The token is good until the next call.
static Roam__Hello with_token(const rig_t *rig, const char *subject, uint32_t lasting_s)
{
    static buffer_t text;
    text.size = 0;
    token_request_t request = {subject, RIG_WORLD, "Shown Name", NULL,
                               RIG_START_UNIX_S + rig->now_us / US_PER_S + lasting_s};
    failure_t failure;
    assert_true(token_mint(&request, &rig->config.token_keys, &text, &failure));
    Roam__Hello hello = probe_hello();
    hello.token = field_of_bytes(buffer_bytes(&text));
    return hello;
}

static Roam__Hello resuming(Roam__Hello hello, const rig_client_t *earlier)
{
    hello.resume_secret = field_of_bytes((bytes_t){earlier->probe.secret, RESUME_SECRET_SIZE});
    return hello;
}

static void a_guest_is_welcomed_with_the_capabilities_that_we_know(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    Roam__Hello hello = as_guest("小明 Ø");
    hello.max_version = 99;
    hello.capabilities = ROAM__CAPABILITY__CAPABILITY_PREDICTS | UINT64_C(1) << 40;
    const probe_t *probe = &rig_await_world(rig, greet(rig, hello))->probe;
    assert_string_equal(probe->name, "小明 Ø");
    assert_int_equal(probe->capabilities, ROAM__CAPABILITY__CAPABILITY_PREDICTS);
    assert_in_range(probe->entity, 1, INT64_MAX);
    assert_false(probe->resumed);
}

static void versions_must_overlap_and_steps_match_for_those_who_predict(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    Roam__Hello hello = as_guest("alice");
    hello.min_version = hello.max_version = PROTOCOL_VERSION + 1;
    rig_client_t *client = greet(rig, hello);
    assert_refused(rig, client, VERSION, "version");
    assert_false(client->probe.retry);
    hello.min_version = hello.max_version = 0;
    client = greet(rig, hello);
    assert_refused(rig, client, VERSION, "version");

    hello = as_guest("alice");
    hello.step_version++;
    rig_await_world(rig, greet(rig, hello));
    hello.capabilities = ROAM__CAPABILITY__CAPABILITY_PREDICTS;
    client = greet(rig, hello);
    assert_refused(rig, client, VERSION, "step_version");
}

static void a_name_must_be_short_printable_text(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    char longest[NAME_SIZE_MAX + 2] = "";
    memset(longest, 'x', NAME_SIZE_MAX + 1);
    const char *names[] = {"", " a", "a ", "a\nb", "\x1b[2J", "\xc0\xaf", "\xff", longest};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        rig_client_t *client = greet(rig, as_guest(names[i]));
        assert_refused(rig, client, BAD_NAME, "name");
    }
    Roam__Hello hello = as_guest("ab");
    hello.guest_name.len++; // With its NUL.
    rig_client_t *client = greet(rig, hello);
    assert_refused(rig, client, BAD_NAME, "name");
    assert_string_equal(rig_join(rig, longest + 1)->probe.name, longest + 1);
}

static void guests_are_kept_out_unless_a_setting_admits_them(void **state)
{
    rig_t *rig = *state;
    rig->config.guests = gateway_config_default().guests;
    rig_start(rig);
    rig_client_t *client = greet(rig, as_guest("alice"));
    assert_refused(rig, client, NO_GUESTS, "guest");
    client = rig_await_world(rig, greet(rig, with_token(rig, "alice", 60)));
    assert_string_equal(client->probe.name, "Shown Name");
}

static void a_guest_and_an_account_of_one_name_are_two_players(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *account = rig_await_world(rig, greet(rig, with_token(rig, "alice", 60)));
    rig_client_t *guest = rig_join(rig, "alice");
    assert_int_not_equal(account->probe.entity, guest->probe.entity);
    assert_false(account->closed);
}

static void a_bad_token_is_refused_by_cause_and_stays_out_of_the_log(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = greet(rig, with_token(rig, "alice", 0));
    assert_refused(rig, client, BAD_TOKEN, "token_expired");

    Roam__Hello hello = with_token(rig, "alice", 60);
    hello.token.data[hello.token.len - 5] ^= 1;
    client = greet(rig, hello);
    assert_refused(rig, client, BAD_TOKEN, "token_signature");
    assert_non_null(memmem(rig->log.data, rig->log.size, "token_signature", 15));
    assert_null(memmem(rig->log.data, rig->log.size, hello.token.data, 10));

    hello = with_token(rig, "alice", 60);
    hello.guest_name = as_guest("bob").guest_name;
    client = greet(rig, hello);
    assert_refused(rig, client, PROTOCOL, "malformed");
}

static void without_a_key_no_token_is_valid(void **state)
{
    rig_t *rig = *state;
    Roam__Hello hello = with_token(rig, "alice", 600);
    rig->config.token_keys = (token_keys_t){0};
    rig_start(rig);
    rig_client_t *client = greet(rig, hello);
    assert_refused(rig, client, BAD_TOKEN, "token_no_key");
}

static void only_its_own_secret_takes_over_a_guest_who_is_online(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *alice = rig_join(rig, "alice"), *mallory = rig_join(rig, "mallory");
    assert_memory_not_equal(alice->probe.secret, mallory->probe.secret, RESUME_SECRET_SIZE);

    rig_client_t *client = greet(rig, as_guest("alice"));
    assert_refused(rig, client, NAME_IN_USE, "name_in_use");
    client = greet(rig, resuming(as_guest("alice"), mallory));
    RUN_UNTIL(rig, 300, client->closed);
    assert_int_equal(client->probe.welcomes, 0);
    Roam__Hello hello = resuming(as_guest("alice"), alice);
    hello.resume_secret.len--;
    client = greet(rig, hello);
    assert_refused(rig, client, SESSION_ENDED, "resume_secret");
    assert_false(alice->closed);

    client = rig_await_world(rig, greet(rig, resuming(as_guest("alice"), alice)));
    assert_true(client->probe.resumed && alice->closed);
    assert_memory_equal(client->probe.secret, alice->probe.secret, RESUME_SECRET_SIZE);
}

static void a_secret_ends_with_its_session(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *first = rig_join(rig, "alice");
    probe_say_leave(&first->probe);
    RUN_UNTIL(rig, 1000, first->closed);
    assert_int_equal(first->probe.reason, ROAM__REASON__REASON_LOGGED_OUT);
    rig_client_t *client = greet(rig, resuming(as_guest("alice"), first));
    assert_refused(rig, client, SESSION_ENDED, "session_ended");
    assert_memory_not_equal(rig_join(rig, "alice")->probe.secret, first->probe.secret,
                            RESUME_SECRET_SIZE);
}

static void an_expired_token_resumes_its_session_but_starts_none(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    Roam__Hello hello = with_token(rig, "alice", 6);
    rig_client_t *first = rig_await_world(rig, greet(rig, hello));
    rig_run_ms(rig, 7000);

    rig_client_t *client = greet(rig, hello);
    assert_refused(rig, client, BAD_TOKEN, "token_expired");
    rig_client_t *guesser = greet(rig, resuming(hello, client));
    RUN_UNTIL(rig, 300, guesser->closed);
    assert_false(guesser->probe.welcomes || first->closed);
    assert_true(rig_await_world(rig, greet(rig, resuming(hello, first)))->probe.resumed);
}

static void secrets_follow_from_the_key_alone(void **state)
{
    (void)state;
    uint8_t secrets[3][RESUME_SECRET_SIZE];
    for (size_t i = 0; i < COUNT_OF(secrets); i++) {
        rig_t *rig = rig_new();
        rig->config.secret_key[GATEWAY_SECRET_KEY_SIZE - 1] = i == 2;
        rig_start(rig);
        memcpy(secrets[i], rig_join(rig, "alice")->probe.secret, RESUME_SECRET_SIZE);
        rig_destroy(&rig);
    }
    assert_memory_equal(secrets[0], secrets[1], RESUME_SECRET_SIZE);
    assert_memory_not_equal(secrets[0], secrets[2], RESUME_SECRET_SIZE);
}

static void before_the_welcome_only_pings_and_one_hello_are_in_order(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *client = rig_connect(rig, "127.0.0.1");
    probe_say_ping(&client->probe);
    RUN_UNTIL(rig, 10, client->probe.pongs);
    assert_int_equal(client->probe.cluster_time_us / US_PER_S,
                     RIG_START_UNIX_S + rig->now_us / US_PER_S);
    probe_ask_for_map(&client->probe, rig->world->rules.maps[0].blob_hash, 0);
    assert_refused(rig, client, PROTOCOL, "out_of_turn");

    client = greet(rig, as_guest("alice"));
    probe_say_input(&client->probe, (Roam__Input)ROAM__INPUT__INIT);
    assert_refused(rig, client, PROTOCOL, "out_of_turn");
    client = rig_join(rig, "bob");
    probe_say_guest(&client->probe, "carol");
    assert_refused(rig, client, PROTOCOL, "out_of_turn");
}

static void a_stopping_gateway_sends_everyone_on(void **state)
{
    rig_t *rig = *state;
    rig_start(rig);
    rig_client_t *clients[] = {rig_join(rig, "alice"), rig_connect(rig, "127.0.0.1"), NULL};
    rig->cores[0].stop(rig->gateway);
    clients[2] = rig_connect(rig, "127.0.0.1");
    for (size_t i = 0; i < COUNT_OF(clients); i++) {
        RUN_UNTIL(rig, 5000, clients[i]->closed);
        assert_int_equal(clients[i]->probe.reason, ROAM__REASON__REASON_MOVE_ON);
        assert_true(clients[i]->probe.retry);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        RIG_TEST(a_guest_is_welcomed_with_the_capabilities_that_we_know),
        RIG_TEST(versions_must_overlap_and_steps_match_for_those_who_predict),
        RIG_TEST(a_name_must_be_short_printable_text),
        RIG_TEST(guests_are_kept_out_unless_a_setting_admits_them),
        RIG_TEST(a_guest_and_an_account_of_one_name_are_two_players),
        RIG_TEST(a_bad_token_is_refused_by_cause_and_stays_out_of_the_log),
        RIG_TEST(without_a_key_no_token_is_valid),
        RIG_TEST(only_its_own_secret_takes_over_a_guest_who_is_online),
        RIG_TEST(a_secret_ends_with_its_session),
        RIG_TEST(an_expired_token_resumes_its_session_but_starts_none),
        RIG_TEST(secrets_follow_from_the_key_alone),
        RIG_TEST(before_the_welcome_only_pings_and_one_hello_are_in_order),
        RIG_TEST(a_stopping_gateway_sends_everyone_on),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
