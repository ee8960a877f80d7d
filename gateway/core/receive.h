// A client's stream: its frames, their rate, and what each message does.
#pragma once

#include "gateway/core/connection.h"

void receive_bytes(gateway_t *gateway, connection_t *connection, bytes_t bytes);
