// Serves the world's maps to clients, a chunk for each request.
#pragma once

#include "gateway/core/connection.h"

// How many chunks a client may ask for: every map twice over at once, and then a trickle.
rate_t maps_chunk_rate(const world_t *world);
refusal_t maps_answer(gateway_t *gateway, connection_t *connection,
                      const Roam__MapRequest *request);
