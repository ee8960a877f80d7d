// A process that a test has started.
#pragma once

#include <signal.h>

#include "cluster/core.h"

// A list of words that ends in NULL.
#define ARGS(...) ((const char *const[]){__VA_ARGS__, NULL})

#define ROAM_PROGRAM (ROAM_BIN_DIR "/roam")
#define GATEWAY_PROGRAM (ROAM_BIN_DIR "/roam-gateway")
#define SPACE_PROGRAM (ROAM_BIN_DIR "/roam-space")

typedef struct {
    char log_path[128];
    pid_t pid;
    bool ended;
    int status; // Once it has ended: its exit status, or 128 plus the signal.

    node_id_t id;             // Of a gateway or a space, once Redis has listed it.
    uint16_t port, http_port; // Of a gateway.
    buffer_t log;
} process_t;

bool process_is_running(process_t *process);
// Does nothing if it has ended.
void process_signal(process_t *process, int signal);
// Ends it at once, and releases its memory.
void process_free(process_t *process);

// All that it has written so far, to either stream. Good until the next call.
const char *process_log(process_t *process);
bool process_has_said(process_t *process, const char *text);
size_t process_log_lines(process_t *process);
