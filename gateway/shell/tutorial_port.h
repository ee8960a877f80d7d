// The transport for the ZeroTutorial's client: TCP, with an interpreter on each connection.
#pragma once

#include "gateway/shell/listener.h"

typedef struct tutorial_port tutorial_port_t;

tutorial_port_t *tutorial_port_new(clients_t *clients, const world_t *world);
// Only after its clients are gone.
void tutorial_port_destroy(tutorial_port_t **port);
adopter_t tutorial_port_adopter(tutorial_port_t *port);
