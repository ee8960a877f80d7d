#include "tests/e2e/relay.h"

#include <arpa/inet.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { ENDS_MAX = 128, DESCRIPTORS_MAX = 1024 };

static struct sockaddr_in loopback(uint16_t port)
{
    return (struct sockaddr_in){AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
}

static void close_pair(struct pollfd pair[2])
{
    for (int i = 0; i < 2; i++) {
        if (pair[i].fd >= 0) close(pair[i].fd);
        pair[i] = (struct pollfd){.fd = -1};
    }
}

static void admit(int listener, struct pollfd *ends, uint16_t to_port)
{
    struct pollfd *pair = ends;
    while (pair < ends + ENDS_MAX - 2 && pair->fd >= 0) pair += 2;
    close_pair(pair);
    pair[0] = (struct pollfd){.fd = accept(listener, NULL, NULL), .events = POLLIN};
    pair[1] = (struct pollfd){.fd = socket(AF_INET, SOCK_STREAM, 0), .events = POLLIN};
    struct sockaddr_in to = loopback(to_port);
    if (pair[0].fd < 0 || connect(pair[1].fd, (struct sockaddr *)&to, sizeof to) != 0)
        close_pair(pair);
}

static _Noreturn void relay(int listener, uint16_t to_port)
{
    // Ends 2n and 2n + 1 are a pair, and the listener comes last.
    struct pollfd ends[ENDS_MAX + 1] = {[ENDS_MAX] = {.fd = listener, .events = POLLIN}};
    for (int i = 0; i < ENDS_MAX; i++) ends[i].fd = -1;
    for (;;) {
        if (poll(ends, ENDS_MAX + 1, -1) <= 0) continue;
        for (int i = 0; i < ENDS_MAX; i++) {
            if (!ends[i].revents) continue;
            char data[16384];
            ssize_t size = read(ends[i].fd, data, sizeof data);
            if (size <= 0 || write(ends[i ^ 1].fd, data, size) != size) close_pair(&ends[i & ~1]);
        }
        if (ends[ENDS_MAX].revents) admit(listener, ends, to_port);
    }
}

process_t *relay_start(cluster_t *cluster, uint16_t from_port, uint16_t to_port)
{
    struct sockaddr_in from = loopback(from_port);
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    assert_int_equal(bind(listener, (struct sockaddr *)&from, sizeof from), 0);
    assert_int_equal(listen(listener, ENDS_MAX), 0);
    assert_true(cluster->process_count < CLUSTER_PROCESSES_MAX);

    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        // Copies of the players' sockets would keep their connections open.
        for (int descriptor = 0; descriptor < DESCRIPTORS_MAX; descriptor++)
            if (descriptor != listener) close(descriptor);
        relay(listener, to_port);
    }
    close(listener);
    assert_true(pid > 0);
    process_t *process = &cluster->processes[cluster->process_count++];
    process->pid = pid;
    snprintf(process->log_path, sizeof process->log_path, "%s",
             cluster_text(cluster, "%s/relay", cluster->folder));
    return process;
}
