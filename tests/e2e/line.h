// A test's own connection to a port on loopback. Nothing on it blocks.
#pragma once

#include <openssl/ssl.h>

#include "tests/e2e/cluster.h"
#include "tests/unit/probe.h"

typedef struct {
    const char *from;         // An address in 127.0.0.0/8 to connect from. May be NULL.
    bool narrow;              // The smallest receive buffer, so that not reading soon shows.
    const char *trusted_file; // If set, it speaks TLS and trusts this certificate alone.
} line_config_t;

typedef struct {
    int socket;
    bool ended; // The other side has closed it.
    SSL *ssl;
    buffer_t in;
} line_t;

line_t line_open(uint16_t port, line_config_t config);
void line_close(line_t *line);

// Sends as much as the socket takes, and removes that from `out`.
void line_write(line_t *line, buffer_t *out);
// Sends all of a few bytes.
void line_say(cluster_t *cluster, line_t *line, bytes_t bytes);
// Appends up to `most` bytes to `in`, and returns how many.
size_t line_read(line_t *line, size_t most);
// Carries a probe's bytes both ways. Returns the probe.
const probe_t *line_carry(line_t *line, probe_t *probe);

// Makes a key and a self-signed certificate for "localhost", and returns the one file with both.
const char *certificate_make(cluster_t *cluster, const char *name);
