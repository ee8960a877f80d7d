#include "tests/e2e/process.h"

#include <stdio.h>
#include <string.h>
#include <sys/wait.h>

#include "tools/up/spawn.h"

static void reap(process_t *process, int options)
{
    int status;
    if (process->ended || waitpid(process->pid, &status, options) <= 0) return;
    process->ended = true;
    process->status = spawn_status(status);
}

bool process_is_running(process_t *process)
{
    reap(process, WNOHANG);
    return !process->ended;
}

void process_signal(process_t *process, int signal)
{
    if (process->pid > 0 && process_is_running(process)) kill(process->pid, signal);
}

void process_free(process_t *process)
{
    process_signal(process, SIGKILL);
    if (process->pid > 0) reap(process, 0);
    buffer_free(&process->log);
}

const char *process_log(process_t *process)
{
    process->log.size = 0;
    FILE *file = fopen(process->log_path, "re");
    if (file) {
        char piece[4096];
        for (size_t size; (size = fread(piece, 1, sizeof piece, file)) > 0;)
            buffer_append(&process->log, piece, size);
        fclose(file);
    }
    buffer_append(&process->log, "", 1);
    return (const char *)process->log.data;
}

bool process_has_said(process_t *process, const char *text)
{
    return strstr(process_log(process), text) != NULL;
}

size_t process_log_lines(process_t *process)
{
    size_t lines = 0;
    for (const char *text = process_log(process); *text; text++) lines += *text == '\n';
    return lines;
}
