// The rules and maps that the bots have been sent, decoded once for all of them.
#pragma once

#include "base/memory.h"
#include "client/include/roam.h"
#include "nav/nav.h"
#include "world/rules.h"

typedef struct {
    uint64_t hash;
    map_t *map;
    nav_t *nav;
    uint64_t busy_us;                     // For how long searches have been waiting.
    int64_t arrivals, sum_x_mm, sum_z_mm; // Of the places where bots arrived on it.
} ground_t;

typedef struct {
    roam_cache_t *cache;
    rules_t rules;
    uint64_t worked_us;
    ARRAY(ground_t *) all;
} grounds_t;

void grounds_free(grounds_t *grounds);
// Takes the rules that this client has.
bool grounds_learn_rules(grounds_t *grounds, roam_client_t *client);
// The ground that the client is on. NULL while its map is loading.
ground_t *grounds_find(grounds_t *grounds, roam_client_t *client);
// Spends a bounded effort on the routes that bots are waiting for.
void grounds_work(grounds_t *grounds, uint64_t now_us);
