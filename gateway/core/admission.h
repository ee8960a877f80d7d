// The limits per address: how many connections one subscriber holds, and how fast it opens them.
#pragma once

#include "base/idmap.h"
#include "gateway/core/gateway.h"
#include "gateway/core/refusal.h"

typedef struct subscriber subscriber_t;

typedef struct {
    const gateway_config_t *config;
    uint64_t salt; // So that nobody can choose addresses that collide in the table.
    idmap_t by_key;
    ARRAY(subscriber_t *) subscribers;
} admission_t;

void admission_free(admission_t *admission);

// Unless it refuses, pass `subscriber` to admission_leave() later. It is NULL for the exempt.
refusal_t admission_enter(admission_t *admission, ip_t address, uint64_t now_us,
                          subscriber_t **subscriber);
void admission_leave(subscriber_t *subscriber);
// Forgets those who hold nothing and owe nothing.
void admission_sweep(admission_t *admission, uint64_t now_us);
