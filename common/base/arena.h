// Memory of a fixed size, handed out in pieces and taken back all at once.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint8_t *data;
    size_t used, capacity;
} arena_t;

arena_t arena_make(size_t capacity);
void arena_free(arena_t *arena);
// NULL when the arena is full. The memory is not zeroed.
void *arena_take(arena_t *arena, size_t size);

static inline void arena_reset(arena_t *arena)
{
    arena->used = 0;
}
