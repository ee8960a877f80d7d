#include "tests/sim/forgery.h"

#include "client/core/client.h"

static sighting_t *newest_sighting(const roam_client_t *client)
{
    return &client->fight->casts.items[client->fight->casts.count - 1].sighting;
}

void forge_claim(roam_client_t *client, uint64_t target, roam_vec3_t shift, uint32_t older_ms)
{
    sighting_t *sighting = newest_sighting(client);
    const roam_entity_t *drawn = roam_client_find(client, target);
    sighting_claim(client, drawn, sighting);
    sighting->target_mm = vec_to_mm(vec_add_scaled(drawn->pose.position, shift, 1));
    sighting->time_us -= (uint64_t)older_ms * US_PER_MS;
}

void forge_origin(roam_client_t *client, roam_vec3_t origin)
{
    newest_sighting(client)->aim.origin_mm = vec_to_mm(origin);
}

void forge_cast(roam_client_t *client, const char *ability, uint32_t key)
{
    Roam__Cast cast = ROAM__CAST__INIT;
    cast.key = key ? key : ++fight_of(client)->last_key;
    cast.ability = name_id(ability);
    Roam__Action action = ROAM__ACTION__INIT;
    action.kind_case = ROAM__ACTION__KIND_CAST;
    action.cast = &cast;
    actions_add(&client->player.actions, &action);
}
