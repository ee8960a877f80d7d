#include "gateway/core/owners.h"

#include <stdlib.h>

void owners_take(owners_t *owners, const world_t *world, const Roam__Table *table)
{
    if (!table || table->world_hash != world->hash || table->n_owners != world->region_count)
        return;
    free(owners->spaces);
    owners->spaces = memory_copy(table->owners, table->n_owners * sizeof *table->owners);
    owners->version = table->version;
}

void owners_free(owners_t *owners)
{
    free(owners->spaces);
    *owners = (owners_t){0};
}
