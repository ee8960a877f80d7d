// The least that a gateway's core needs to let clients play: one space and the directory's model,
// on links that lose and delay nothing. For testing the side that faces clients.
#pragma once

#include "gateway/tutorial/tutorial.h"
#include "space/core/space.h"
#include "tests/unit/directory_model.h"
#include "tests/unit/probe.h"
#include "tests/unit/unity_model.h"

#define RIG_WORLD "rig"
#define RIG_KEY "a key that is long enough for HS256"
enum { RIG_START_UNIX_S = 1800000000, RIG_STEP_MS = 4 };

// A native client uses `probe`; a tutorial client has an interpreter, and uses `unity`.
typedef struct {
    client_id_t id;
    ip_t address;
    probe_t probe;
    tutorial_t *interpreter;
    unity_t unity;
    buffer_t heard;   // By a tutorial client: every byte.
    size_t write_max; // The largest single write to it.
    bool closed;
} rig_client_t;

typedef struct {
    // A test may change these two between rig_new() and rig_start().
    world_t *world;
    gateway_config_t config;

    gateway_t *gateway;
    space_t *space;
    core_t cores[2]; // The gateway's, then the space's.
    directory_model_t *directory;
    tutorial_host_t host;
    uint64_t now_us;
    client_id_t last_id;
    ARRAY(rig_client_t *) clients;
    buffer_t log; // The gateway's.
} rig_t;

// A flat world of 256 m, with a spawn at (10, 10), that admits guests and tokens under RIG_KEY.
rig_t *rig_new(void);
// Runs until the gateway can take a login.
void rig_start(rig_t *rig);
void rig_destroy(rig_t **rig);

// Carries what the clients have said, and lets time pass.
void rig_run_ms(rig_t *rig, uint32_t ms);
uint64_t rig_figure(rig_t *rig, const char *name);

rig_client_t *rig_connect(rig_t *rig, const char *address);
rig_client_t *rig_connect_tutorial(rig_t *rig);
// Closes the client's end, and frees it.
void rig_disconnect(rig_t *rig, rig_client_t *client);
