// A client's stream, into a real gateway with a space behind it. The first byte says whether the
// client has logged in already, and in what pieces the rest arrives.
#include <assert.h>

#include "tests/fuzz/fuzz.h"
#include "tests/unit/rig.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size) return 0;
    rig_t *rig = rig_new();
    rig->world->rules.mode = data[0] & 2 ? MOVEMENT_MODE_REPORTED : MOVEMENT_MODE_INPUT;
    rig_start(rig);
    rig_client_t *bystander = rig_connect(rig, "127.0.0.1"),
                 *client = rig_connect(rig, "192.0.2.1");
    probe_say_guest(&bystander->probe, "bystander");
    if (data[0] & 1) probe_say_guest(&client->probe, "fuzzer");
    while (!bystander->probe.snapshots) rig_run_ms(rig, 100);

    size_t piece = 1 + (size_t)(data[0] >> 2) * (data[0] >> 2);
    for (size_t at = 1; at < size && !client->closed && at < 512 * piece; at += piece) {
        buffer_append(&client->probe.out, data + at, min_u64(piece, size - at));
        rig_run_ms(rig, RIG_STEP_MS);
    }
    rig_run_ms(rig, 200);
    assert(!bystander->closed && client->closed == client->probe.goodbyes);
    rig_destroy(&rig);
    return 0;
}
