// What becomes of a client that takes its output more slowly than it is made.
#pragma once

#include "gateway/core/connection.h"

void congestion_note_backlog(gateway_t *gateway, connection_t *connection, size_t bytes);
