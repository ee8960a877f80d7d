// The PROXY protocol's header, versions 1 and 2, in which a load balancer names its client.
#pragma once

#include "gateway/core/ip.h"

enum { PROXY_HEADER_MAX = 2048 };

typedef enum { PROXY_READY, PROXY_INCOMPLETE, PROXY_MALFORMED } proxy_verdict_t;

typedef struct {
    size_t size;
    bool has_source; // Not in a balancer's own connections, such as health checks.
    ip_t source;
} proxy_header_t;

// Reads a header from the start of `bytes`. PROXY_HEADER_MAX bytes are never incomplete.
proxy_verdict_t proxy_parse(bytes_t bytes, proxy_header_t *header);
