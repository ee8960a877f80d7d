#include "cluster/outbox.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void outbox_free(outbox_t *outbox)
{
    free(outbox->entries.items);
    buffer_free(&outbox->bytes);
    *outbox = (outbox_t){0};
}

void outbox_clear(outbox_t *outbox)
{
    outbox->entries.count = 0;
    outbox->bytes.size = 0;
}

out_t outbox_get(const outbox_t *outbox, size_t index)
{
    const out_entry_t *entry = &outbox->entries.items[index];
    size_t end = index + 1 < outbox->entries.count ? entry[1].offset : outbox->bytes.size;
    out_t out = {.kind = entry->kind, .to = entry->to};
    if (end > entry->offset)
        out.bytes = (bytes_t){outbox->bytes.data + entry->offset, end - entry->offset};
    return out;
}

buffer_t *outbox_begin(outbox_t *outbox, out_kind_t kind, uint64_t to)
{
    *ARRAY_ADD(outbox->entries) = (out_entry_t){kind, to, outbox->bytes.size};
    return &outbox->bytes;
}

void outbox_add(outbox_t *outbox, out_kind_t kind, uint64_t to, bytes_t bytes)
{
    buffer_append(outbox_begin(outbox, kind, to), bytes.data, bytes.size);
}

void outbox_log(outbox_t *outbox, log_level_t level, const char *format, ...)
{
    char line[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    outbox_add(outbox, OUT_LOG, level, bytes_of_text(line));
}
