// Which space owns each region, as of the last beat. A gateway routes nothing by this: it is for
// the play page to show.
#pragma once

#include "cluster/core.h"
#include "proto/directory.pb-c.h"
#include "world/world.h"

typedef struct {
    uint64_t version;  // Zero until a table has come.
    node_id_t *spaces; // By region, with zero for nobody. NULL until a table has come.
} owners_t;

// Ignores a table that is NULL, or of another world.
void owners_take(owners_t *owners, const world_t *world, const Roam__Table *table);
void owners_free(owners_t *owners);
