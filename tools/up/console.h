// What `roam up` shows: lines that scroll, and on a terminal one status line that stays below them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/bytes.h"

enum { CONSOLE_STATUS_SIZE = 256 };

typedef struct {
    bool terminal;
    char status[CONSOLE_STATUS_SIZE]; // As last shown.
    uint64_t status_shown_us;
    buffer_t unfinished; // A child's line that has not ended yet.
} console_t;

void console_init(console_t *console);
void console_close(console_t *console);

void console_say(console_t *console, const char *format, ...) __attribute__((format(printf, 2, 3)));
// Passes children's output on to standard error, in whole lines.
void console_relay(console_t *console, bytes_t output);
// Away from a terminal, a status is a plain line, at most every ten seconds. "" removes it.
void console_set_status(console_t *console, const char *status, uint64_t now_us);
