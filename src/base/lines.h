/* Small text files, as people save them. */
#pragma once

#include "base/cursor.h"

/* A cursor over the text, after its byte order mark if it has one. */
static inline cursor lines_over(slice text)
{
    cursor lines = cursor_over(text);
    if (text.length >= 3 && memcmp(text.data, "\xef\xbb\xbf", 3) == 0)
        cursor_take(&lines, 3);
    return lines;
}

/* The next line, without its LF, CR LF or CR. */
static inline slice lines_next(cursor *lines)
{
    const uint8_t *start = lines->at;
    while (lines->at < lines->end && *lines->at != '\n' && *lines->at != '\r')
        lines->at++;
    slice line = slice_between(start, lines->at);
    if (cursor_left(lines) > 0 && cursor_byte(lines) == '\r' && cursor_left(lines) > 0)
        lines->at += *lines->at == '\n';
    return line;
}
