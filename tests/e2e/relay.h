// A TCP relay on loopback, as a stretch of network that a test can break.
// SIGSTOP silences it and SIGCONT delivers what it held back; SIGKILL drops its connections.
#pragma once

#include "tests/e2e/cluster.h"

process_t *relay_start(cluster_t *cluster, uint16_t from_port, uint16_t to_port);
