// Sockets from a trusted balancer, while their PROXY header is on its way.
#pragma once

#include "gateway/shell/listener.h"

typedef struct preface preface_t;

typedef struct {
    clients_t *clients;
    adopter_t adopter;
    ARRAY(preface_t *) waiting;
} prefaces_t;

// Takes the socket over, and passes it on with the address that its header names.
void prefaces_add(prefaces_t *prefaces, int socket, ip_t peer);
// Closes those that have waited for too long.
void prefaces_sweep(prefaces_t *prefaces);
void prefaces_free(prefaces_t *prefaces);
