#include "base/arena.h"

#include <stdlib.h>

#include "base/memory.h"

enum { ALIGNMENT = 8 };

arena_t arena_make(size_t capacity)
{
    capacity -= capacity % ALIGNMENT;
    return (arena_t){.data = memory_new(capacity, 1), .capacity = capacity};
}

void arena_free(arena_t *arena)
{
    free(arena->data);
    *arena = (arena_t){0};
}

void *arena_take(arena_t *arena, size_t size)
{
    if (size > arena->capacity - arena->used) return NULL;
    void *piece = arena->data + arena->used;
    arena->used += (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    return piece;
}
