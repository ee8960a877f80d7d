// The world's rules, and the one map that the player is on: from the cache, or else downloaded.
#pragma once

#include "client/core/cache.h"
#include "client/core/link.h"
#include "proto/client.pb-c.h"

typedef struct {
    roam_cache_t *cache;
    cached_t *rules, *map;
    uint32_t map_index;
    bool loading; // The map at `map_index` is wanted, and not here yet.
    buffer_t download;
    uint64_t download_hash;
    uint32_t requested_size, requests_open;
    int64_t request_us; // The earliest time for the next request.
} atlas_t;

void atlas_free(atlas_t *atlas);
bool atlas_set_rules(atlas_t *atlas, bytes_t blob, failure_t *failure);
// Lets go of the map, unless it is the one at `index`. False if the rules have no such map.
bool atlas_choose_map(atlas_t *atlas, uint32_t index);
// True if the map that is wanted has turned up in the cache just now.
bool atlas_find_map(atlas_t *atlas);

void atlas_request(atlas_t *atlas, link_t *link, int64_t now_us);
// A whole map goes into the cache. False if it is not what the rules promised.
bool atlas_receive(atlas_t *atlas, const Roam__MapChunk *chunk, failure_t *failure);
// The requests on their way were lost with a connection.
void atlas_forget_requests(atlas_t *atlas);
int64_t atlas_deadline_us(const atlas_t *atlas);
float atlas_progress(const atlas_t *atlas);

static inline const rules_t *atlas_rules(const atlas_t *atlas)
{
    return atlas->rules ? atlas->rules->rules : NULL;
}

static inline const map_t *atlas_map(const atlas_t *atlas)
{
    return atlas->map ? atlas->map->map : NULL;
}
