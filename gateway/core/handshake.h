// From a client's Hello to its Welcome: versions, the credential and the resume secret.
#pragma once

#include "gateway/core/connection.h"

// Starts the login, unless it refuses.
refusal_t handshake_begin(gateway_t *gateway, connection_t *connection, const Roam__Hello *hello);
void handshake_welcome(gateway_t *gateway, connection_t *connection, bool rolled_back);

// The next output of the gateway's keyed generator.
void handshake_make_secret(gateway_t *gateway, uint8_t secret[RESUME_SECRET_SIZE]);
