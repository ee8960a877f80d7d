// That `roam bots` notices what goes wrong on a real cluster.
#include <string.h>

#include "tests/e2e/bots.h"

static void bots_fail_when_one_of_them_is_thrown_out(cluster_t *cluster)
{
    cluster_start(cluster, 1, 1);
    process_t *bots = bots_start(cluster, 5, "erratic");
    assert_int_equal(cluster_roam(cluster, ARGS("kick", "bot3"))->status, 0);
    assert_int_equal(cluster_end(cluster, bots, SIGTERM), 1);
    assert_int_equal(bots_figure(bots, "connected"), 4);
}

static bool has_reported_view_errors(process_t *bots)
{
    for (const char *at = process_log(bots); (at = strstr(at, "inputs lost, ")); at++)
        if (at[strlen("inputs lost, ")] != '0') return true;
    return false;
}

// The bots are not told of the cap, so to them the server leaves neighbours out.
static void bots_fail_when_their_views_lack_someone(cluster_t *cluster)
{
    cluster->world = cluster_write(cluster, "capped.yaml",
                                   "maps: [{name: plain, size: [30, 30]}]\nview_cap: 4\n");
    cluster_start(cluster, 1, 1);
    process_t *bots = bots_start(cluster, 10, "crowd");
    WAIT_UNTIL(cluster, has_reported_view_errors(bots));
    assert_int_equal(cluster_end(cluster, bots, SIGTERM), 1);
    assert_true(bots_figure(bots, "view_missing") > 0);
    assert_int_equal(bots_figure(bots, "view_doubled"), 0);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(bots_fail_when_one_of_them_is_thrown_out),
        CLUSTER_TEST(bots_fail_when_their_views_lack_someone),
    };
    return CLUSTER_RUN(tests, argc, argv);
}
