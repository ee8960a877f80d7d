// Actions ride on steps, so the server runs each once and in order. Those that the game asks for
// wait here for a step that has room.
#pragma once

#include "base/bytes.h"
#include "proto/client.pb-c.h"

enum {
    STEP_ACTIONS_MAX = 16,
    STEP_ACTION_BYTES_MAX = 2200, // Two of the largest messages, and well within a frame.
};

typedef struct {
    buffer_t waiting; // Framed Action messages.
    int64_t spent;    // Bytes that time has not yet paid for.
    uint64_t refused;
    // The numbers of the newest Mail message that has come, and of the newest acknowledged.
    uint32_t mail_seen, mail_acked;
    uint32_t steps_since_mail_ack;
} actions_t;

// False, and counted, if too much is waiting.
bool actions_add(actions_t *actions, const Roam__Action *action);
// Adds to the `count` framed actions that a new step has already. Usually there are none.
void actions_take(actions_t *actions, uint32_t step_hz, buffer_t *taken, size_t count);
