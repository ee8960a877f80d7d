#include "gateway/shell/preface.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "gateway/core/proxy.h"

struct preface {
    uv_poll_t poll;
    prefaces_t *prefaces;
    size_t index;
    int socket;
    ip_t peer;
    uint64_t deadline_us;
    size_t size;
    uint8_t header[PROXY_HEADER_MAX];
};

static void free_preface(uv_handle_t *poll)
{
    free(poll->data);
}

static void forget(preface_t *preface)
{
    prefaces_t *prefaces = preface->prefaces;
    prefaces->waiting.items[prefaces->waiting.count - 1]->index = preface->index;
    ARRAY_REMOVE(prefaces->waiting, preface->index);
    uv_close((uv_handle_t *)&preface->poll, free_preface);
}

// `cause` is NULL when the peer closed first, as a health check does.
static void drop(preface_t *preface, const char *cause)
{
    if (cause) figures_count_refusal(preface->prefaces->clients->figures, cause);
    forget(preface);
    close(preface->socket);
}

// Peeks first, so that it takes the header alone and the rest stays for the transport.
static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)events;
    preface_t *preface = poll->data;
    uint8_t *end = preface->header + preface->size;
    ssize_t peeked = recv(preface->socket, end, PROXY_HEADER_MAX - preface->size, MSG_PEEK);
    if (status == 0 && peeked < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (status < 0 || peeked <= 0) {
        drop(preface, NULL);
        return;
    }
    proxy_header_t header;
    proxy_verdict_t verdict =
        proxy_parse((bytes_t){preface->header, preface->size + (size_t)peeked}, &header);
    size_t wanted = verdict == PROXY_READY ? header.size - preface->size : (size_t)peeked;
    if (verdict == PROXY_MALFORMED || recv(preface->socket, end, wanted, 0) != (ssize_t)wanted) {
        drop(preface, "proxy_header");
        return;
    }
    preface->size += wanted;
    if (verdict == PROXY_INCOMPLETE) return;

    const prefaces_t *prefaces = preface->prefaces;
    forget(preface);
    prefaces->adopter.adopt(prefaces->adopter.self, prefaces->clients, preface->socket,
                            header.has_source ? header.source : preface->peer);
}

void prefaces_add(prefaces_t *prefaces, int socket, ip_t peer)
{
    clients_t *clients = prefaces->clients;
    preface_t *preface = memory_new(1, sizeof *preface);
    if (prefaces->waiting.count >= clients->limits.connections ||
        uv_poll_init_socket(clients->loop, &preface->poll, socket) != 0) {
        figures_count_refusal(clients->figures, "connections");
        close(socket);
        free(preface);
        return;
    }
    preface->poll.data = preface;
    preface->prefaces = prefaces;
    preface->index = prefaces->waiting.count;
    preface->socket = socket;
    preface->peer = peer;
    preface->deadline_us = clients_now_us(clients) + (uint64_t)clients->limits.hello_ms * US_PER_MS;
    *ARRAY_ADD(prefaces->waiting) = preface;
    uv_poll_start(&preface->poll, UV_READABLE, on_readable);
}

void prefaces_sweep(prefaces_t *prefaces)
{
    for (size_t i = prefaces->waiting.count; i-- > 0;)
        if (clients_now_us(prefaces->clients) >= prefaces->waiting.items[i]->deadline_us)
            drop(prefaces->waiting.items[i], "proxy_header");
    clients_end_wait(prefaces->clients);
}

void prefaces_free(prefaces_t *prefaces)
{
    while (prefaces->waiting.count) drop(prefaces->waiting.items[0], NULL);
    free(prefaces->waiting.items);
}
