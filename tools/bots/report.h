// What a run of bots tells its user. docs/bots.md explains each figure.
#pragma once

#include "tools/bots/swarm.h"

// One line on standard error, and any new trouble.
void report_progress(swarm_t *swarm, uint64_t now_us);
// The figures on standard output, and what broke on standard error. Returns whether all was well.
bool report_results(swarm_t *swarm);
