#include "tools/up/console.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/numbers.h"
#include "base/text.h"

enum { PLAIN_STATUS_US = 10 * US_PER_S, UNFINISHED_SIZE_MAX = 64 * 1024 };

void console_init(console_t *console)
{
    const char *kind = getenv("TERM");
    *console = (console_t){.terminal = isatty(STDOUT_FILENO) && kind && strcmp(kind, "dumb") != 0};
}

static void hide_status(const console_t *console)
{
    if (console->terminal && *console->status) fputs("\r\033[K", stdout);
    fflush(stdout);
}

static void show_status(const console_t *console)
{
    if (console->terminal) {
        // A line that wrapped could not be erased.
        struct winsize size = {0};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
        printf("%.*s", size.ws_col > 0 ? size.ws_col - 1 : 79, console->status);
    }
    fflush(stdout);
}

void console_close(console_t *console)
{
    if (console->unfinished.size > 0) console_relay(console, bytes_of_text("\n"));
    hide_status(console);
    buffer_free(&console->unfinished);
}

void console_say(console_t *console, const char *format, ...)
{
    hide_status(console);
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
    show_status(console);
}

void console_relay(console_t *console, bytes_t output)
{
    buffer_t *text = &console->unfinished;
    buffer_append(text, output.data, output.size);
    if (text->size > UNFINISHED_SIZE_MAX) buffer_append(text, "\n", 1);
    const uint8_t *last = memrchr(text->data, '\n', text->size);
    if (!last) return;
    size_t size = last + 1 - text->data;
    hide_status(console);
    fwrite(text->data, 1, size, stderr);
    show_status(console);
    buffer_remove_front(text, size);
}

void console_set_status(console_t *console, const char *status, uint64_t now_us)
{
    if (strcmp(status, console->status) == 0) return;
    bool recent = console->status_shown_us && now_us < console->status_shown_us + PLAIN_STATUS_US;
    if (!console->terminal && (recent || !*status)) return;
    hide_status(console);
    text_copy(console->status, sizeof console->status, status);
    console->status_shown_us = now_us;
    if (!console->terminal) puts(status);
    show_status(console);
}
