#include "token/base64url.h"

#include <string.h>

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

void base64url_encode(bytes_t bytes, buffer_t *out)
{
    uint32_t bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < bytes.size; i++) {
        bits = bits << 8 | bytes.data[i];
        for (held += 8; held >= 6; held -= 6)
            buffer_append(out, &ALPHABET[bits >> (held - 6) & 63], 1);
    }
    if (held) buffer_append(out, &ALPHABET[bits << (6 - held) & 63], 1);
}

bool base64url_decode(bytes_t text, buffer_t *out)
{
    uint32_t bits = 0;
    unsigned held = 0;
    for (size_t i = 0; i < text.size; i++) {
        const char *digit = text.data[i] ? strchr(ALPHABET, text.data[i]) : NULL;
        if (!digit) return false;
        bits = bits << 6 | (uint32_t)(digit - ALPHABET);
        held += 6;
        if (held < 8) continue;
        held -= 8;
        *buffer_extend(out, 1) = (uint8_t)(bits >> held);
    }
    return held < 6;
}
