// Borrowed bytes, a growable buffer that owns them, and a reader that cannot run past their end.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VARINT_SIZE_MAX = 10 };

typedef struct {
    const uint8_t *data;
    size_t size;
} bytes_t;

bytes_t bytes_of_text(const char *text);
bool bytes_equal(bytes_t a, bytes_t b);

// All zeroes is an empty buffer. Set `size` to zero to empty it and keep its memory.
typedef struct {
    uint8_t *data;
    size_t size, capacity;
} buffer_t;

void buffer_free(buffer_t *buffer);
// Adds `size` bytes at the end, for the caller to fill.
uint8_t *buffer_extend(buffer_t *buffer, size_t size) __attribute__((returns_nonnull));
void buffer_append(buffer_t *buffer, const void *data, size_t size);
void buffer_assign(buffer_t *buffer, bytes_t bytes);
void buffer_remove_front(buffer_t *buffer, size_t size);

void buffer_put_varint(buffer_t *buffer, uint64_t value); // LEB128, as in protobuf.
void buffer_put_signed(buffer_t *buffer, int64_t value);  // Zigzag, then LEB128.
void buffer_put_u64(buffer_t *buffer, uint64_t value);    // Eight bytes, lowest first.
void buffer_put_bytes(buffer_t *buffer, bytes_t bytes);   // A varint size, then the bytes.

static inline bytes_t buffer_bytes(const buffer_t *buffer)
{
    return (bytes_t){buffer->data, buffer->size};
}

// A read past the end returns zero or nothing and sets `failed`, so one check at the end will do.
typedef struct {
    bytes_t rest;
    bool failed;
} reader_t;

bytes_t reader_take(reader_t *reader, size_t size);
uint64_t reader_varint(reader_t *reader);
int64_t reader_signed(reader_t *reader);
uint64_t reader_u64(reader_t *reader);
bytes_t reader_bytes(reader_t *reader);

static inline bool reader_has_more(const reader_t *reader)
{
    return !reader->failed && reader->rest.size > 0;
}
