// `roam bots`, as a crowd that plays while a test does things to the cluster.
#pragma once

#include "tests/e2e/cluster.h"

// Starts them on every running gateway, and waits until Redis has that many more players online.
process_t *bots_start(cluster_t *cluster, uint32_t count, const char *workload);
// Stops them, and fails unless all were still in the world and no promise broke.
void bots_assert_content(cluster_t *cluster, process_t *bots, uint32_t count);
// A number in the report of bots that have ended.
double bots_figure(process_t *bots, const char *key);
