// One recv() for each socket that a pass finds ready, and one send() for each piece of output,
// straight from the outbox. The loop only says which sockets are ready: libuv's own streams would
// add a request to every write.
#include "gateway/shell/stream.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "gateway/core/proxy.h"
#include "gateway/shell/trust.h"

enum { READ_SIZE = 16 * 1024, DISCARD_MAX = 256 * 1024 };

static void on_ready(uv_poll_t *poll, int status, int events);

static size_t unsent_size(const stream_t *stream)
{
    return stream->unsent.size - stream->unsent_offset;
}

static void lose(stream_t *stream)
{
    uv_poll_stop(&stream->poll);
    client_lost(&stream->client);
}

static bool must_wait(void)
{
    return errno == EAGAIN || errno == EINTR;
}

// Returns how much the socket took.
static size_t send_some(stream_t *stream, bytes_t bytes)
{
    ssize_t sent = send(stream->client.socket, bytes.data, bytes.size, MSG_NOSIGNAL);
    if (sent < 0 && !must_wait()) lose(stream);
    return sent < 0 ? 0 : (size_t)sent;
}

void stream_write(stream_t *stream, bytes_t bytes)
{
    if (stream->client.lost || stream->finishing) return;
    size_t waiting = unsent_size(stream);
    size_t sent = waiting || stream->client.dropped_bytes ? 0 : send_some(stream, bytes);
    if (sent == bytes.size || stream->client.lost) return;
    if (!client_may_queue(&stream->client, waiting, bytes.size - sent)) return;

    buffer_append(&stream->unsent, bytes.data + sent, bytes.size - sent);
    if (!waiting) uv_poll_start(&stream->poll, UV_READABLE | UV_WRITABLE, on_ready);
    client_watch(&stream->client);
}

// Closing with input unread would send a reset, which can overtake the Goodbye. So we only stop
// writing, and wait for the other side to close.
void stream_finish(stream_t *stream)
{
    stream->finishing = true;
    if (!unsent_size(stream)) shutdown(stream->client.socket, SHUT_WR);
    client_linger(&stream->client);
}

static void write_unsent(stream_t *stream)
{
    stream->unsent_offset += send_some(
        stream, (bytes_t){stream->unsent.data + stream->unsent_offset, unsent_size(stream)});
    if (stream->unsent_offset > stream->unsent.size / 2) {
        buffer_remove_front(&stream->unsent, stream->unsent_offset);
        stream->unsent_offset = 0;
    }
    if (stream->unsent.size || stream->client.lost) return;
    buffer_free(&stream->unsent);
    uv_poll_start(&stream->poll, UV_READABLE, on_ready);
    if (stream->finishing) stream_finish(stream);
}

// A balancer that we do not know yet gets no Goodbye, so that its client simply tries again.
static bool is_from_unknown_proxy(stream_t *stream, bytes_t first_bytes)
{
    proxy_header_t header;
    if (proxy_parse(first_bytes, &header) != PROXY_READY) return false;
    trust_note_stranger(stream->client.clients->figures, stream->client.address);
    return true;
}

static void take(stream_t *stream, bytes_t bytes)
{
    if (stream->finishing) {
        stream->discarded_bytes += bytes.size;
        if (stream->discarded_bytes > DISCARD_MAX) lose(stream);
    } else if (!stream->heard && is_from_unknown_proxy(stream, bytes)) {
        lose(stream);
    } else if (stream->filter) {
        stream->filter->received(stream, bytes);
    } else {
        client_received(&stream->client, bytes);
    }
    stream->heard = true;
}

static void read_once(stream_t *stream)
{
    uint8_t data[READ_SIZE];
    ssize_t size = recv(stream->client.socket, data, sizeof data, 0);
    if (size > 0)
        take(stream, (bytes_t){data, (size_t)size});
    else if (size == 0 || !must_wait())
        lose(stream);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    stream_t *stream = poll->data;
    if (stream->client.lost) {
        lose(stream);
        return;
    }
    // What came before a reset, such as a Leave, can still be read.
    if (status < 0 || events & UV_READABLE) read_once(stream);
    if (status < 0) lose(stream);
    if (events & UV_WRITABLE && !stream->client.lost) write_unsent(stream);
}

static void transport_send(client_t *client, bytes_t frames)
{
    stream_t *stream = (stream_t *)client;
    (stream->filter ? stream->filter->send : stream_write)(stream, frames);
}

static void transport_dismissed(client_t *client)
{
    stream_t *stream = (stream_t *)client;
    (stream->filter ? stream->filter->dismissed : stream_finish)(stream);
}

static size_t transport_unsent(client_t *client)
{
    return unsent_size((stream_t *)client);
}

static void free_stream(uv_handle_t *poll)
{
    free(poll->data);
}

static void transport_destroy(client_t *client)
{
    stream_t *stream = (stream_t *)client;
    if (stream->filter) stream->filter->destroy(stream);
    buffer_free(&stream->unsent);
    uv_close((uv_handle_t *)&stream->poll, free_stream);
    close(client->socket);
}

stream_t *stream_open(clients_t *clients, int socket, ip_t address)
{
    static const transport_t transport = {transport_send, transport_dismissed, transport_unsent,
                                          transport_destroy};
    stream_t *stream = memory_new(1, sizeof *stream);
    if (uv_poll_init_socket(clients->loop, &stream->poll, socket) != 0) {
        close(socket);
        free(stream);
        return NULL;
    }
    stream->client = (client_t){
        .transport = &transport, .clients = clients, .socket = socket, .address = address};
    stream->poll.data = stream;
    uv_poll_start(&stream->poll, UV_READABLE, on_ready);
    client_open(&stream->client);
    return stream;
}
