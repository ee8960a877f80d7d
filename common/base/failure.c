#include "base/failure.h"

#include <stdarg.h>
#include <stdio.h>

bool failure_set(failure_t *failure, const char *format, ...)
{
    // Through a copy, so that an argument may be the failure's own earlier text.
    failure_t written;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(written.text, sizeof written.text, format, arguments);
    va_end(arguments);
    *failure = written;
    return false;
}
