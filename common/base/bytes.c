#include "base/bytes.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

bytes_t bytes_of_text(const char *text)
{
    return (bytes_t){(const uint8_t *)text, strlen(text)};
}

bool bytes_equal(bytes_t a, bytes_t b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

void buffer_free(buffer_t *buffer)
{
    free(buffer->data);
    *buffer = (buffer_t){0};
}

void buffer_grow(buffer_t *buffer, size_t more)
{
    buffer->data = memory_grow(buffer->data, &buffer->capacity, buffer->size + more, 1);
}

void buffer_append(buffer_t *buffer, const void *data, size_t size)
{
    if (size) memcpy(buffer_extend(buffer, size), data, size);
}

void buffer_assign(buffer_t *buffer, bytes_t bytes)
{
    buffer->size = 0;
    buffer_append(buffer, bytes.data, bytes.size);
}

void buffer_remove_front(buffer_t *buffer, size_t size)
{
    assert(size <= buffer->size);
    buffer->size -= size;
    if (size && buffer->size) memmove(buffer->data, buffer->data + size, buffer->size);
}

void buffer_put_bytes(buffer_t *buffer, bytes_t bytes)
{
    buffer_put_varint(buffer, bytes.size);
    buffer_append(buffer, bytes.data, bytes.size);
}
