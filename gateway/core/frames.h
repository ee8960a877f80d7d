// Cuts a stream that arrives in pieces into frames. A frame that lies whole in its piece is not
// copied, so a stream needs memory only while a frame spans two pieces.
//
//     bytes_t rest = frames_join(&partial, piece);
//     while (frame_take(&rest, size_max, &frame) == FRAME_READY) ...
//     frames_keep(&partial, rest);
#pragma once

#include "base/bytes.h"

static inline bytes_t frames_join(buffer_t *partial, bytes_t piece)
{
    if (!partial->size) return piece;
    buffer_append(partial, piece.data, piece.size);
    return buffer_bytes(partial);
}

static inline void frames_keep(buffer_t *partial, bytes_t rest)
{
    if (rest.size == partial->size && rest.data == partial->data) return;
    buffer_t kept = {0};
    if (rest.size) buffer_assign(&kept, rest);
    buffer_free(partial);
    *partial = kept;
}
