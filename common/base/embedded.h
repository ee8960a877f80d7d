// Files that roam_embed() of cmake/Embed.cmake compiled into the program.
#pragma once

#include "base/bytes.h"

#include <string.h>

// A table of these ends with a NULL name.
typedef struct {
    const char *name; // Without its folder.
    bytes_t contents; // A NUL follows them.
} embedded_t;

// NULL if the table has no such file.
static inline const embedded_t *embedded_find(const embedded_t *table, const char *name)
{
    for (; table->name; table++) {
        if (strcmp(table->name, name) == 0) return table;
    }
    return NULL;
}
