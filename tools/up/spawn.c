#include "tools/up/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_CANNOT_RUN = 127, VALUE_SIZE = 8192 };

void words_add(words_t *words, const char *word)
{
    ARRAY_RESERVE(*words, words->count + 2);
    words->items[words->count++] = memory_copy_text(word);
}

void words_add_flag(words_t *words, const char *flag, const char *format, ...)
{
    char value[VALUE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(value, sizeof value, format, arguments);
    va_end(arguments);
    words_add(words, flag);
    words_add(words, value);
}

void words_free(words_t *words)
{
    for (size_t i = 0; i < words->count; i++) free(words->items[i]);
    free(words->items);
    *words = (words_t){0};
}

// Blocked and ignored signals would survive exec.
static void restore_signals(void)
{
    for (int number = 1; number < NSIG; number++) signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

pid_t spawn(const words_t *command, int output, int orphan_signal)
{
    pid_t parent = getpid(), pid = fork();
    if (pid != 0) return pid;

    setpgid(0, 0);
    restore_signals();
    prctl(PR_SET_PDEATHSIG, orphan_signal);
    if (getppid() != parent) _exit(EXIT_CANNOT_RUN); // It died before the line above.
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing >= 0) dup2(nothing, STDIN_FILENO);
    dup2(output, STDOUT_FILENO);
    dup2(output, STDERR_FILENO);
    execvp(command->items[0], command->items);
    dprintf(STDERR_FILENO, "cannot run %s: %s\n", command->items[0], strerror(errno));
    _exit(EXIT_CANNOT_RUN);
}

int spawn_status(int wait_status)
{
    return WIFSIGNALED(wait_status) ? 128 + WTERMSIG(wait_status) : WEXITSTATUS(wait_status);
}
