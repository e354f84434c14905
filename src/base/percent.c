#include "base/percent.h"

#include <ctype.h>
#include <stdlib.h>

void percent_encode(buffer *into, slice text, const char *kept)
{
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = text.data[i];
        if (byte > 0 && byte < 128 &&
            (isalnum(byte) || strchr("-._~", byte) != NULL || strchr(kept, byte) != NULL))
            buffer_append_byte(into, byte);
        else
            buffer_format(into, "%%%02X", byte);
    }
}

char *percent_decode(arena *memory, slice text, error *err)
{
    char *copy = arena_copy(memory, text, err), *end = copy;
    if (copy == NULL)
        return NULL;
    for (const char *next = copy; *next != '\0'; next++) {
        if (next[0] == '%' && isxdigit((unsigned char)next[1]) &&
            isxdigit((unsigned char)next[2]) && strncmp(next, "%00", 3) != 0) {
            *end++ = (char)strtol((char[]){next[1], next[2], '\0'}, NULL, 16);
            next += 2;
        } else {
            *end++ = *next;
        }
    }
    *end = '\0';
    return copy;
}
