// A tutorial client's stream, into a real gateway with a space behind it. The first byte says in
// what pieces the rest arrives. Nothing that it sends may upset another tutorial client.
#include <assert.h>

#include "tests/fuzz/fuzz.h"
#include "tests/unit/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size) return 0;
    rig_t *rig = rig_new();
    rig->world->rules.mode = MOVEMENT_MODE_REPORTED;
    rig_start(rig);
    rig_client_t *bystander = rig_connect_tutorial(rig), *client = rig_connect_tutorial(rig);
    unity_log_in(&bystander->unity, "bystander");
    unity_say(&bystander->unity, "join");
    while (!bystander->unity.join_replies) rig_run_ms(rig, 100);

    size_t piece = 1 + (size_t)data[0];
    for (size_t at = 1; at < size && !client->closed && at < 128 * piece; at += piece) {
        buffer_append(&client->unity.out, data + at, min_u64(piece, size - at));
        rig_run_ms(rig, 40);
    }
    rig_run_ms(rig, 200);
    assert(!bystander->closed && !bystander->unity.upset);
    assert(client->write_max <= TUTORIAL_WRITE_MAX);
    rig_destroy(&rig);
    return 0;
}
