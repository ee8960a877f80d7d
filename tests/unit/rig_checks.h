// What the tests on a rig share.
#pragma once

#include <stdio.h>

#include "tests/unit/rig.h"
#include "tests/unit/test.h"

static inline int rig_set_up(void **state)
{
    *state = rig_new();
    return 0;
}

static inline int rig_tear_down(void **state)
{
    rig_destroy((rig_t **)state);
    return 0;
}

#define RIG_TEST(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

// Lets the rig run until the condition holds, for at most that much of its own time.
#define RUN_UNTIL(rig, ms, condition)                                                              \
    for (uint32_t waited_ms = 0; !(condition); waited_ms += RIG_STEP_MS)                           \
        if (waited_ms >= (ms))                                                                     \
            fail_msg("gave up waiting until %s", #condition);                                      \
        else                                                                                       \
            rig_run_ms(rig, RIG_STEP_MS)

static inline rig_client_t *rig_await_world(rig_t *rig, rig_client_t *client)
{
    RUN_UNTIL(rig, 8000, client->probe.snapshots || client->closed);
    if (client->closed) fail_msg("it was turned away: %s", client->probe.text);
    return client;
}

static inline rig_client_t *rig_join(rig_t *rig, const char *name)
{
    rig_client_t *client = rig_connect(rig, "127.0.0.1");
    probe_say_guest(&client->probe, name);
    return rig_await_world(rig, client);
}

// The refusal must be quick, give the reason with some words, and be counted under its cause.
#define assert_refused(rig, client, REASON, cause)                                                 \
    do {                                                                                           \
        RUN_UNTIL(rig, 300, (client)->closed);                                                     \
        assert_int_equal((client)->probe.reason, ROAM__REASON__REASON_##REASON);                   \
        assert_true((client)->probe.text[0]);                                                      \
        uint64_t *counter = figure((rig)->cores[0].figures, "refused_" cause "_total");            \
        assert_int_equal(*counter, 1);                                                             \
        *counter = 0;                                                                              \
    } while (0)
