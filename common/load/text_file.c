#include "load/text_file.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

bool failure_at(failure_t *failure, const char *name, unsigned line, const char *format, ...)
{
    char message[sizeof failure->text];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    if (line)
        failure_set(failure, "%s:%u: %s", name, line, message);
    else
        failure_set(failure, "%s: %s", name, message);
    if (!text_is_printable(bytes_of_text(failure->text)))
        for (char *c = failure->text; *c; c++)
            if ((uint8_t)*c < ' ' || (uint8_t)*c > '~') *c = '?';
    return false;
}

static void put_utf8(buffer_t *text, uint32_t code)
{
    static const uint8_t leads[] = {0x00, 0xc0, 0xe0, 0xf0};
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    uint8_t *out = buffer_extend(text, (size_t)extra + 1);
    for (int i = extra; i > 0; i--, code >>= 6) out[i] = 0x80 | (code & 0x3f);
    out[0] = (uint8_t)(leads[extra] | code);
}

static uint32_t utf16_unit(bytes_t file, size_t at, bool big_endian)
{
    return (uint32_t)file.data[at + !big_endian] << 8 | file.data[at + big_endian];
}

static void decode_utf16(bytes_t file, bool big_endian, buffer_t *text)
{
    for (size_t at = 0; at + 1 < file.size; at += 2) {
        uint32_t code = utf16_unit(file, at, big_endian);
        uint32_t next = at + 3 < file.size ? utf16_unit(file, at + 2, big_endian) : 0;
        if (code >> 10 == 0x36 && next >> 10 == 0x37) {
            code = 0x10000 + ((code & 0x3ff) << 10 | (next & 0x3ff));
            at += 2;
        }
        put_utf8(text, code);
    }
}

static bool starts_with(bytes_t bytes, const char *mark)
{
    return bytes.size >= strlen(mark) && memcmp(bytes.data, mark, strlen(mark)) == 0;
}

// Returns the line of the first NUL, or zero.
static unsigned append_lines(bytes_t from, buffer_t *text)
{
    while (starts_with(from, "\xef\xbb\xbf")) from = (bytes_t){from.data + 3, from.size - 3};
    if (from.size && from.data[from.size - 1] == 0x1a) from.size--; // DOS marked the end so.

    uint8_t *out = buffer_extend(text, from.size);
    unsigned line = 1;
    for (size_t i = 0; i < from.size; i++) {
        uint8_t byte = from.data[i];
        if (byte == 0) return line;
        if (byte == '\r') {
            // Converting a file twice leaves "\r\r\n".
            size_t end = i + 1 + (i + 2 < from.size && from.data[i + 1] == '\r');
            if (end < from.size && from.data[end] == '\n') i = end;
            byte = '\n';
        }
        if (byte == 0xc2 && i + 1 < from.size && from.data[i + 1] == 0xa0) {
            byte = ' '; // Text copied from a web page has no-break spaces, which look the same.
            i++;
        }
        line += byte == '\n';
        *out++ = byte;
    }
    text->size = (size_t)(out - text->data);
    return 0;
}

bool text_file_decode(const char *name, bytes_t file, buffer_t *text, failure_t *failure)
{
    // Without a mark, UTF-16 shows by the zero byte of its first character.
    bool little =
        starts_with(file, "\xff\xfe") || (file.size >= 2 && file.data[0] && !file.data[1]);
    bool big = starts_with(file, "\xfe\xff") || (file.size >= 2 && !file.data[0] && file.data[1]);
    buffer_t converted = {0};
    if (little || big) {
        decode_utf16(file, big, &converted);
        file = buffer_bytes(&converted);
    }
    unsigned bad_line = append_lines(file, text);
    buffer_free(&converted);
    return !bad_line || failure_at(failure, name, bad_line, "this is not text; save it as UTF-8");
}

static bool is_blank(uint8_t byte)
{
    return byte == ' ' || byte == '\t' || byte == '\n';
}

bytes_t text_trim(bytes_t text)
{
    while (text.size && is_blank(text.data[0])) text = (bytes_t){text.data + 1, text.size - 1};
    while (text.size && is_blank(text.data[text.size - 1])) text.size--;
    return text;
}

bool lines_next(lines_t *lines, bytes_t *line)
{
    bytes_t rest = lines->rest;
    if (rest.size == 0) return false;

    const uint8_t *end = memchr(rest.data, '\n', rest.size);
    size_t size = end ? (size_t)(end - rest.data) + 1 : rest.size;
    *line = text_trim((bytes_t){rest.data, size});
    lines->rest = (bytes_t){rest.data + size, rest.size - size};
    lines->number++;
    return true;
}

bytes_t text_take_word(bytes_t *line)
{
    *line = text_trim(*line);
    bytes_t word = {line->data, 0};
    while (word.size < line->size && !is_blank(word.data[word.size])) word.size++;
    if (word.size) *line = (bytes_t){word.data + word.size, line->size - word.size};
    return word;
}

bool text_is_word(bytes_t text, const char *word)
{
    return text.size == strlen(word) &&
           (text.size == 0 || strncasecmp((const char *)text.data, word, text.size) == 0);
}

bool text_to_number(bytes_t text, double *number)
{
    char digits[64] = {0};
    text = text_trim(text);
    if (text.size == 0 || text.size >= sizeof digits) return false;
    memcpy(digits, text.data, text.size);
    // strtod() alone would also take "nan" and hexadecimal.
    if (strspn(digits, "0123456789+-.eE") != text.size) return false;

    char *end;
    *number = strtod(digits, &end);
    return *end == 0 && isfinite(*number);
}
