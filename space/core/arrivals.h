// What gateways tell a space about their players.
#pragma once

#include "space/core/ground.h"

void arrivals_attach(ground_t *ground, const peer_t *gateway, const Roam__Attach *attach);
void arrivals_forward(scene_t *scene, const Roam__Forward *forward);
void arrivals_attend(scene_t *scene, const Roam__Attend *attend);
void arrivals_receipt(scene_t *scene, const Roam__Receipt *receipt);
void arrivals_drop(scene_t *scene, const Roam__Drop *drop);
void arrivals_fence(scene_t *scene, peer_t *gateway, const Roam__Fence *fence);
