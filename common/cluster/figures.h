// A process's counters and gauges by name. They become the fields of its hash in Redis.
// A counter's name ends in "_total"; a refusal's is "refused_<cause>_total".
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { FIGURES_MAX = 160, FIGURE_NAME_SIZE = 48 };

typedef struct {
    char name[FIGURE_NAME_SIZE];
    uint64_t value;
} figure_t;

// All zeroes is an empty table.
typedef struct {
    figure_t items[FIGURES_MAX];
    size_t count;
} figures_t;

// The figure of that name, which starts at zero. Names are the program's own, never a user's.
// The address stays good, so a hot path keeps it.
uint64_t *figure(figures_t *figures, const char *name);
void figures_count_refusal(figures_t *figures, const char *cause);
