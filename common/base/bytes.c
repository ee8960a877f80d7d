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

uint8_t *buffer_extend(buffer_t *buffer, size_t size)
{
    if (!buffer->data || size > buffer->capacity - buffer->size)
        buffer->data = memory_grow(buffer->data, &buffer->capacity, buffer->size + size, 1);
    buffer->size += size;
    return buffer->data + buffer->size - size;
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

void buffer_put_varint(buffer_t *buffer, uint64_t value)
{
    uint8_t *out = buffer_extend(buffer, VARINT_SIZE_MAX);
    for (; value >= 0x80; value >>= 7) *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    buffer->size = (size_t)(out - buffer->data);
}

void buffer_put_signed(buffer_t *buffer, int64_t value)
{
    buffer_put_varint(buffer, ((uint64_t)value << 1) ^ (value < 0 ? UINT64_MAX : 0));
}

void buffer_put_u64(buffer_t *buffer, uint64_t value)
{
    uint8_t *out = buffer_extend(buffer, 8);
    for (int i = 0; i < 8; i++) out[i] = (uint8_t)(value >> (8 * i));
}

void buffer_put_bytes(buffer_t *buffer, bytes_t bytes)
{
    buffer_put_varint(buffer, bytes.size);
    buffer_append(buffer, bytes.data, bytes.size);
}

bytes_t reader_take(reader_t *reader, size_t size)
{
    if (size > reader->rest.size) reader->failed = true;
    if (reader->failed || size == 0) return (bytes_t){0};

    bytes_t taken = {reader->rest.data, size};
    reader->rest = (bytes_t){reader->rest.data + size, reader->rest.size - size};
    return taken;
}

uint64_t reader_varint(reader_t *reader)
{
    uint64_t value = 0;
    for (size_t i = 0; i < VARINT_SIZE_MAX && i < reader->rest.size && !reader->failed; i++) {
        uint8_t byte = reader->rest.data[i];
        value |= (uint64_t)(byte & 0x7f) << (7 * i);
        if (byte < 0x80) {
            reader_take(reader, i + 1);
            return value;
        }
    }
    reader->failed = true;
    return 0;
}

int64_t reader_signed(reader_t *reader)
{
    uint64_t zigzag = reader_varint(reader);
    return (int64_t)(zigzag >> 1) ^ -(int64_t)(zigzag & 1);
}

uint64_t reader_u64(reader_t *reader)
{
    bytes_t bytes = reader_take(reader, 8);
    uint64_t value = 0;
    for (size_t i = 0; i < bytes.size; i++) value |= (uint64_t)bytes.data[i] << (8 * i);
    return value;
}

bytes_t reader_bytes(reader_t *reader)
{
    uint64_t size = reader_varint(reader);
    if (size > reader->rest.size) reader->failed = true;
    return reader_take(reader, (size_t)size);
}
