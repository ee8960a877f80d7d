#include "tools/bots/grounds.h"

#include <stdlib.h>

#include "base/numbers.h"

// About a fifth of a core for each map at most, and a few milliseconds at a time.
enum { SEARCH_UNITS_PER_US = 2, CATCH_UP_MAX_US = 50 * US_PER_MS };

void grounds_free(grounds_t *grounds)
{
    for (size_t i = 0; i < grounds->all.count; i++) {
        nav_destroy(&grounds->all.items[i]->nav);
        map_destroy(&grounds->all.items[i]->map);
        free(grounds->all.items[i]);
    }
    free(grounds->all.items);
    roam_cache_destroy(&grounds->cache);
}

bool grounds_learn_rules(grounds_t *grounds, roam_client_t *client)
{
    const roam_world_t *world = roam_client_world(client);
    failure_t failure;
    return world &&
           rules_decode(&grounds->rules, (bytes_t){world->rules, world->rules_size}, &failure);
}

ground_t *grounds_find(grounds_t *grounds, roam_client_t *client)
{
    const roam_map_t *loaded = roam_client_map(client);
    if (!loaded) return NULL;
    for (size_t i = 0; i < grounds->all.count; i++)
        if (grounds->all.items[i]->hash == loaded->hash) return grounds->all.items[i];

    bytes_t blob = {0};
    blob.data = roam_cache_get(grounds->cache, loaded->hash, &blob.size);
    failure_t failure;
    map_t *map = blob.data ? map_decode(blob, &failure) : NULL;
    if (!map) return NULL;
    ground_t ground = {
        .hash = loaded->hash, .map = map, .nav = nav_new(&grounds->rules.movement, map)};
    return *ARRAY_ADD(grounds->all) = memory_copy(&ground, sizeof ground);
}

void grounds_work(grounds_t *grounds, uint64_t now_us)
{
    uint64_t elapsed_us = min_u64(now_us - grounds->worked_us, CATCH_UP_MAX_US);
    uint32_t budget = (uint32_t)elapsed_us * SEARCH_UNITS_PER_US;
    grounds->worked_us = now_us;
    for (size_t i = 0; i < grounds->all.count; i++) {
        ground_t *ground = grounds->all.items[i];
        ground->busy_us =
            nav_work(ground->nav, budget) >= budget ? ground->busy_us + elapsed_us : 0;
    }
}
