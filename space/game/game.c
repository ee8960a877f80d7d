#include "space/game/game.h"

space_t *game_space_new(const space_config_t *config, const world_t *world, uint64_t now_us)
{
    return space_new(config, world, now_us);
}
