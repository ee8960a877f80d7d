#include "cluster/figures.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

uint64_t *figure(figures_t *figures, const char *name)
{
    for (size_t i = 0; i < figures->count; i++)
        if (strcmp(figures->items[i].name, name) == 0) return &figures->items[i].value;

    assert(figures->count < FIGURES_MAX && strlen(name) < FIGURE_NAME_SIZE);
    figure_t *added = &figures->items[figures->count++];
    text_copy(added->name, sizeof added->name, name);
    return &added->value;
}

void figures_count_refusal(figures_t *figures, const char *cause)
{
    char name[FIGURE_NAME_SIZE];
    snprintf(name, sizeof name, "refused_%s_total", cause);
    ++*figure(figures, name);
}
