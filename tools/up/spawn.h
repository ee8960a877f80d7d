// Starting a program that cannot outlive this process.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/memory.h"

// A command line. All zeroes is an empty one. A NULL always follows the last word.
typedef ARRAY(char *) words_t;

void words_add(words_t *words, const char *word);
// Adds a flag, and then its value.
void words_add_flag(words_t *words, const char *flag, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void words_free(words_t *words);

// Runs the command in a process group of its own, so that a terminal's Ctrl-C reaches only the
// parent. Its output and errors go to `output`. It gets `orphan_signal` if the parent dies, even by
// SIGKILL. Returns -1 if there can be no new process; one that cannot run its program exits 127.
pid_t spawn(const words_t *command, int output, int orphan_signal);

// A status from waitpid() as a shell gives it: the exit status, or 128 plus the signal.
int spawn_status(int wait_status);
