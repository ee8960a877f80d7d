// Measures this space's load by region and, while it holds the planner's lease, runs the planner.
#pragma once

#include "space/core/ground.h"

typedef struct {
    ground_t *ground;
    uint32_t *loads, *players; // By region. The loads are smoothed.
    uint64_t measured_tick;
    uint64_t plan_request;
    bool planner;

    // Scratch, by region.
    uint32_t *sums;
    node_id_t *owners;
    char (*names)[REGION_NAME_SIZE];
    char **name_list;
    ARRAY(Roam__RegionLoad) reported;
    ARRAY(Roam__RegionLoad *) reported_list;
} balance_t;

void balance_init(balance_t *balance, ground_t *ground);
void balance_free(balance_t *balance);

// Once a tick; it measures once a second.
void balance_advance(balance_t *balance);
void balance_fill_beat(balance_t *balance, Roam__Beat *beat);
void balance_take_beat_reply(balance_t *balance, const Roam__BeatReply *reply, bool with_loads);
// Ignores replies to other requests.
void balance_take_reply(balance_t *balance, const Roam__DirectoryReply *reply);
