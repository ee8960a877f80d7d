// Checks on text that comes from outside.
#pragma once

#include "base/bytes.h"

// Well-formed UTF-8: no overlong forms, surrogates or code points past U+10FFFF.
bool text_is_utf8(bytes_t text);

// UTF-8 without control characters, line separators or direction overrides: text that is safe on
// one line of a log or a terminal.
bool text_is_printable(bytes_t text);

// Copies as many whole characters as fit, and always ends the copy with a NUL.
void text_copy(char *to, size_t capacity, const char *from);
