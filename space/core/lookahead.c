#include "space/core/lookahead.h"

void lookahead_ids(const scene_t *scene, const uint64_t *ids, size_t count)
{
    void *entities[IDMAP_GROUP];
    size_t found = idmap_get_group(&scene->by_id, ids, count, entities);
    for (unsigned level = 0; level < LOOKAHEAD_LEVELS; level++)
        for (size_t i = 0; i < found; i++) lookahead_level(entities[i], level);
}
