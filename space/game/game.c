#include "space/game/game.h"

#include "space/backend/backend.h"
#include "space/combat/combat.h"
#include "space/npc/npc.h"
#include "space/rules/scripting.h"

space_t *game_space_new(const space_config_t *config, const world_t *world, uint64_t now_us)
{
    space_t *space = space_new(config, world, now_us);
    combat_install(space_ground(space));
    npc_install(space_ground(space), config->checkpoint_ms);
    backend_install(space_scene(space));
    scripting_install(space_ground(space));
    return space;
}
