// Shared by node_start.c, which builds a node, and node.c, which runs it.
#pragma once

#include "node/courier.h"
#include "node/links.h"
#include "node/node.h"
#include "node/vitals.h"
#include "node/waiter.h"

struct node {
    member_config_t member;
    char address[ADDRESS_TEXT_SIZE];
    uv_loop_t loop;
    waiter_t waiter;
    directory_t *directory;
    courier_t *courier;
    links_t *links;
    vitals_t vitals;

    core_t core;
    node_hooks_t hooks;
    uv_signal_t signals[2];
    bool signalled, exited;
    int exit_status;
};
