// Why a gateway turns a client away.
#pragma once

#include "base/bytes.h"
#include "proto/client.pb-c.h"

typedef struct {
    Roam__Reason reason;
    const char *cause; // Counted as "refused_<cause>_total". NULL if nothing is refused.
    const char *text;  // For the Goodbye and the log.
} refusal_t;

#define REFUSAL(reason, cause, text) ((refusal_t){ROAM__REASON__REASON_##reason, cause, text})
#define NO_REFUSAL ((refusal_t){0})

// Appends the frame of a Goodbye.
void goodbye_frame(buffer_t *out, Roam__Reason reason, const char *text);
