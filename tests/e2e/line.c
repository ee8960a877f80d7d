#include "tests/e2e/line.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <unistd.h>

#include "base/numbers.h"

static SSL *start_tls(int socket, const char *trusted_file)
{
    SSL_CTX *context = SSL_CTX_new(TLS_client_method());
    assert_int_equal(SSL_CTX_load_verify_locations(context, trusted_file, NULL), 1);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
    SSL_CTX_set_mode(context, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
    SSL *ssl = SSL_new(context);
    SSL_CTX_free(context);
    SSL_set_fd(ssl, socket);
    SSL_set_tlsext_host_name(ssl, "localhost");
    SSL_set_connect_state(ssl);
    return ssl;
}

line_t line_open(uint16_t port, line_config_t config)
{
    line_t line = {.socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    assert_true(line.socket >= 0);
    const int one = 1;
    setsockopt(line.socket, IPPROTO_TCP, TCP_NODELAY, &one, sizeof one);
    if (config.narrow) setsockopt(line.socket, SOL_SOCKET, SO_RCVBUF, &one, sizeof one);

    struct sockaddr_in address = {.sin_family = AF_INET};
    if (config.from) {
        assert_int_equal(inet_pton(AF_INET, config.from, &address.sin_addr), 1);
        assert_int_equal(bind(line.socket, (struct sockaddr *)&address, sizeof address), 0);
    }
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    address.sin_port = htons(port);
    assert_int_equal(connect(line.socket, (struct sockaddr *)&address, sizeof address), 0);
    fcntl(line.socket, F_SETFL, O_NONBLOCK);
    if (config.trusted_file) line.ssl = start_tls(line.socket, config.trusted_file);
    return line;
}

void line_close(line_t *line)
{
    SSL_free(line->ssl);
    close(line->socket);
    buffer_free(&line->in);
    *line = (line_t){.socket = -1, .ended = true};
}

// Takes the result of a read or a write, and returns how many bytes that moved.
static size_t moved(line_t *line, ssize_t result)
{
    if (result > 0) return (size_t)result;
    int error = line->ssl ? SSL_get_error(line->ssl, (int)result) : 0;
    line->ended |= line->ssl ? error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE
                             : result == 0 || errno != EAGAIN;
    if (line->ssl) ERR_clear_error();
    return 0;
}

void line_write(line_t *line, buffer_t *out)
{
    if (!out->size) return;
    ssize_t result = line->ssl ? SSL_write(line->ssl, out->data, (int)out->size)
                               : send(line->socket, out->data, out->size, MSG_NOSIGNAL);
    buffer_remove_front(out, moved(line, result));
}

void line_say(cluster_t *cluster, line_t *line, bytes_t bytes)
{
    buffer_t out = {0};
    buffer_assign(&out, bytes);
    WAIT_UNTIL(cluster, (line_write(line, &out), !out.size || line->ended));
    buffer_free(&out);
}

size_t line_read(line_t *line, size_t most)
{
    size_t total = 0;
    for (size_t size = 1; size && total < most; total += size) {
        uint8_t data[16 * 1024];
        size_t wanted = min_u64(most - total, sizeof data);
        size = moved(line, line->ssl ? SSL_read(line->ssl, data, (int)wanted)
                                     : recv(line->socket, data, wanted, 0));
        buffer_append(&line->in, data, size);
    }
    return total;
}

const probe_t *line_carry(line_t *line, probe_t *probe)
{
    line_write(line, &probe->out);
    line_read(line, SIZE_MAX);
    probe_receive(probe, buffer_bytes(&line->in));
    line->in.size = 0;
    return probe;
}

const char *certificate_make(cluster_t *cluster, const char *name)
{
    const char *path = cluster_text(cluster, "%s/%s.pem", cluster->folder, name);
    process_t *openssl = cluster_spawn(
        cluster, "openssl",
        ARGS("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
             "-nodes", "-days", "1", "-subj", cluster_text(cluster, "/CN=%s", name), "-addext",
             "subjectAltName=DNS:localhost", "-keyout", path, "-out", path));
    assert_int_equal(cluster_await_exit(cluster, openssl), 0);
    return path;
}
