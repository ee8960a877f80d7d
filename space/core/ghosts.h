// Ghosts: each tick, the exact poses of the entities that a neighbour's players could see.
#pragma once

#include "space/core/ground.h"

// Sends each neighbour the held entities that are within reach of its cover.
void ghosts_send(ground_t *ground);
void ghosts_take(ground_t *ground, peer_t *space, const Roam__Ghosts *ghosts);
// Whether every neighbour that was sending ghosts has sent this tick's.
bool ghosts_are_in(const ground_t *ground);
// Carries the ghosts whose samples are late a little further, then holds them still.
void ghosts_coast(scene_t *scene);
// The pose that this gives a late ghost.
pose_t ghosts_coasted_pose(const scene_t *scene, const entity_t *ghost);

static inline bool ghost_is_late(const scene_t *scene, const entity_t *entity)
{
    return !entity->authority && entity->pose_tick < scene->tick;
}
