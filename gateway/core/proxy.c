#include "gateway/core/proxy.h"

#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"

enum {
    V1_LINE_MAX = 107,
    V2_FIXED_SIZE = 16,
    V2_LOCAL = 0x20,
    V2_PROXY = 0x21,
    V2_TCP4 = 0x11,
    V2_TCP6 = 0x21,
    V2_TCP4_SIZE = 12,
    V2_TCP6_SIZE = 36,
};

static const char V1_SIGNATURE[] = "PROXY ";
static const char V2_SIGNATURE[] = "\r\n\r\n\0\r\nQUIT\n";

static bool may_start_with(bytes_t bytes, const char *signature, size_t size)
{
    return memcmp(bytes.data, signature, min_u64(bytes.size, size)) == 0;
}

// "PROXY TCP4 192.0.2.1 192.0.2.2 56324 443\r\n", or "PROXY UNKNOWN" and anything.
static proxy_verdict_t parse_v1(bytes_t bytes, proxy_header_t *header)
{
    const uint8_t *end = memmem(bytes.data, min_u64(bytes.size, V1_LINE_MAX), "\r\n", 2);
    if (!end) return bytes.size < V1_LINE_MAX ? PROXY_INCOMPLETE : PROXY_MALFORMED;
    header->size = (size_t)(end - bytes.data) + 2;

    char line[V1_LINE_MAX] = "";
    memcpy(line, bytes.data, header->size - 2);
    char *rest = line;
    const char *words[6];
    for (size_t i = 0; i < COUNT_OF(words); i++) words[i] = strsep(&rest, " ");
    if (words[1] && strcmp(words[1], "UNKNOWN") == 0) return PROXY_READY;
    if (!words[5] || rest || (strcmp(words[1], "TCP4") != 0 && strcmp(words[1], "TCP6") != 0))
        return PROXY_MALFORMED;
    header->has_source = ip_parse(words[2], &header->source);
    return header->has_source ? PROXY_READY : PROXY_MALFORMED;
}

static proxy_verdict_t parse_v2(bytes_t bytes, proxy_header_t *header)
{
    if (bytes.size < V2_FIXED_SIZE) return PROXY_INCOMPLETE;
    uint8_t command = bytes.data[12], family = bytes.data[13];
    size_t body_size = (size_t)bytes.data[14] << 8 | bytes.data[15];
    header->size = V2_FIXED_SIZE + body_size;
    if ((command != V2_LOCAL && command != V2_PROXY) || header->size > PROXY_HEADER_MAX)
        return PROXY_MALFORMED;
    if (bytes.size < header->size) return PROXY_INCOMPLETE;
    if (command == V2_LOCAL || (family != V2_TCP4 && family != V2_TCP6)) return PROXY_READY;
    if (body_size < (family == V2_TCP4 ? V2_TCP4_SIZE : V2_TCP6_SIZE)) return PROXY_MALFORMED;

    header->has_source = true;
    if (family == V2_TCP4)
        header->source = ip_from_ipv4(bytes.data + V2_FIXED_SIZE);
    else
        memcpy(header->source.bytes, bytes.data + V2_FIXED_SIZE, sizeof header->source.bytes);
    return PROXY_READY;
}

proxy_verdict_t proxy_parse(bytes_t bytes, proxy_header_t *header)
{
    *header = (proxy_header_t){0};
    if (!bytes.size) return PROXY_INCOMPLETE;
    if (may_start_with(bytes, V1_SIGNATURE, sizeof V1_SIGNATURE - 1))
        return parse_v1(bytes, header);
    if (may_start_with(bytes, V2_SIGNATURE, sizeof V2_SIGNATURE - 1))
        return parse_v2(bytes, header);
    return PROXY_MALFORMED;
}
