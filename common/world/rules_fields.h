// The numbers in rules_t, each with its tag in the blob, its key in a world file, and its range.
// A row in this table is all that a new number needs to be loaded, checked and sent.
#pragma once

#include "world/rules.h"

typedef struct {
    uint64_t tag;
    const char *section; // "" at the top of a world file; NULL if a file cannot set it as a number.
    const char *key;
    size_t offset; // Of an int32_t in rules_t.
    int32_t min, max;
    int32_t scale; // 1000 if a file gives thousands of the stored unit, as metres for millimetres.
} rules_field_t;

extern const rules_field_t rules_fields[];
extern const size_t rules_field_count;

int32_t rules_get(const rules_t *rules, const rules_field_t *field);
void rules_set(rules_t *rules, const rules_field_t *field, int32_t value);
// The part of rules_check() that concerns these numbers.
bool rules_check_numbers(const rules_t *rules, failure_t *failure);
