// libroam as a game gets it: the example program, the installed package, and TLS.
#include <string.h>

#include "tests/e2e/player.h"

#define WALKER_PROGRAM (ROAM_BIN_DIR "/roam-walker")
#define WALKER_SOURCE ROAM_SOURCE_DIR "/client/examples/walker.c"

static void run(cluster_t *cluster, const char *name, const char *const *command)
{
    assert_int_equal(cluster_await_exit(cluster, cluster_spawn(cluster, name, command)), 0);
}

static void the_example_plays_sees_and_logs_out(cluster_t *cluster)
{
    cluster_start(cluster, 1, 1);
    player_t *alice = player_join(cluster, "alice");
    process_t *walker = cluster_spawn(cluster, "walker",
                                      ARGS(WALKER_PROGRAM, cluster_addresses(cluster), "bob", "1"));
    assert_int_equal(cluster_await_exit(cluster, walker), 0);
    assert_true(process_has_said(walker, "connected at (124.0, 64.0)"));
    assert_true(process_has_said(walker, "alice at (124.0, 64.0)"));
    assert_false(process_has_said(walker, "corrected"));
    WAIT_UNTIL(cluster, alice->events[ROAM_EVENT_LEFT] == 1);
}

static void a_dead_gateway_in_the_list_is_passed_over(cluster_t *cluster)
{
    cluster_start(cluster, 1, 1);
    const char *list = cluster_text(cluster, "127.0.0.1:%u,localhost:%u", cluster_free_ports(1),
                                    cluster->gateways[0]->port);
    player_t *alice = player_await_world(player_connect_guest(cluster, "alice", list));
    assert_int_equal(alice->events[ROAM_EVENT_INTERRUPTED], 1);
    assert_int_equal(roam_client_status(alice->client)->reason, ROAM_REASON_UNREACHABLE);
}

static void the_installed_package_builds_with_cmake_and_pkg_config(cluster_t *cluster)
{
    const char *prefix = cluster_text(cluster, "%s/prefix", cluster->folder);
    const char *build = cluster_text(cluster, "%s/build", cluster->folder);
    run(cluster, "install",
        ARGS("cmake", "--install", (ROAM_BIN_DIR "/.."), "--component", "client", "--prefix",
             prefix));
    cluster_write(cluster, "CMakeLists.txt",
                  "cmake_minimum_required(VERSION 3.22)\n"
                  "project(game C)\n"
                  "find_package(roam 0.1 REQUIRED)\n"
                  "foreach(kind roam static)\n"
                  "    add_executable(${kind} \"" WALKER_SOURCE "\")\n"
                  "    target_link_libraries(${kind} roam::${kind})\n"
                  "endforeach()\n");
    run(cluster, "configure",
        ARGS("cmake", "-S", cluster->folder, "-B", build,
             cluster_text(cluster, "-DCMAKE_PREFIX_PATH=%s", prefix)));
    run(cluster, "build", ARGS("cmake", "--build", build));

    const char *script = cluster_write(
        cluster, "check.sh",
        "set -ex\n"
        "cd \"$1\"\n"
        "export PKG_CONFIG_PATH=$(dirname \"$(find . -name roam.pc)\")\n"
        "cc \"$2\" $(pkg-config --cflags --libs roam) -o game\n"
        "cd \"$(pkg-config --variable=libdir roam)\"\n"
        "{ nm -Dj --defined-only libroam.so; nm -gj --defined-only libroam.a; } >names\n"
        "test \"$(grep -c '^roam_client_new$' names)\" = 2\n"
        "! grep -v '^roam_[a-z]' names\n");
    run(cluster, "check", ARGS("sh", script, prefix, (WALKER_SOURCE)));
}

// Returns the certificate. Its key has the same path, with ".key" added.
static const char *make_certificate(cluster_t *cluster, const char *name)
{
    const char *path = cluster_text(cluster, "%s/%s.pem", cluster->folder, name);
    run(cluster, name,
        ARGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-days", "1", "-subj", cluster_text(cluster, "/CN=%s", name), "-addext",
             "subjectAltName=DNS:localhost", "-out", path, "-keyout",
             cluster_text(cluster, "%s.key", path)));
    return path;
}

static player_t *connect_securely(cluster_t *cluster, const char *host, const char *ca_file)
{
    roam_config_t config = roam_config_default();
    config.transport = ROAM_TRANSPORT_TLS;
    config.address = cluster_text(cluster, "%s:%u", host, cluster->gateways[0]->port);
    config.tls_ca_file = ca_file;
    config.guest_name = "alice";
    return player_connect(cluster, config);
}

static void assert_distrusts(player_t *player, const char *cause)
{
    assert_int_equal(player_await_end(player), ROAM_REASON_TLS);
    const char *text = roam_client_status(player->client)->text;
    if (!strstr(text, cause)) fail_msg("\"%s\" does not say \"%s\"", text, cause);
    assert_int_equal(player_figures(player)->bytes_sent, 0);
}

static void tls_verifies_the_chain_and_the_host_name(cluster_t *cluster)
{
    const char *ours = make_certificate(cluster, "ours"),
               *other = make_certificate(cluster, "other");
    cluster->gateway_flags =
        ARGS("--tls-cert", ours, "--tls-key", cluster_text(cluster, "%s.key", ours));
    cluster_start(cluster, 1, 1);

    assert_distrusts(connect_securely(cluster, "localhost", other), "not trusted");
    assert_distrusts(connect_securely(cluster, "localhost", NULL), "not trusted");
    assert_distrusts(connect_securely(cluster, "127.0.0.1", ours), "mismatch");
    assert_distrusts(
        connect_securely(cluster, "localhost", cluster_text(cluster, "%s.missing", ours)),
        "cannot read");

    player_t *alice = player_await_world(connect_securely(cluster, "localhost", ours));
    player_go(alice, WEST_X, SPAWN_Z);
    player_assert_undisturbed(alice);
    player_log_out(alice);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        CLUSTER_TEST(the_example_plays_sees_and_logs_out),
        CLUSTER_TEST(a_dead_gateway_in_the_list_is_passed_over),
#ifndef __SANITIZE_ADDRESS__ // A game would have to be built with the same sanitizers.
        CLUSTER_TEST(the_installed_package_builds_with_cmake_and_pkg_config),
#endif
        CLUSTER_TEST(tls_verifies_the_chain_and_the_host_name),
    };
    return CLUSTER_RUN(tests, argc, argv);
}
