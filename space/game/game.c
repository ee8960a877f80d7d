#include "space/game/game.h"

#include "space/combat/combat.h"

space_t *game_space_new(const space_config_t *config, const world_t *world, uint64_t now_us)
{
    space_t *space = space_new(config, world, now_us);
    combat_install(space_ground(space));
    return space;
}
