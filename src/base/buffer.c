#include "base/buffer.h"

#include <stdio.h>
#include <stdlib.h>

uint8_t *buffer_grow(buffer *bytes, size_t more)
{
    uint8_t *data = NULL;
    size_t capacity = bytes->capacity + bytes->capacity / 2 + 128;
    if (!bytes->failed && more < SIZE_MAX / 4 - bytes->length) {
        if (capacity <= bytes->length + more)
            capacity = bytes->length + more + 1;
        data = realloc(bytes->data, capacity + BUFFER_SLACK);
    }
    if (data == NULL) {
        bytes->failed = true;
        return NULL;
    }
    bytes->data = data;
    bytes->capacity = capacity;
    return data + bytes->length;
}

void buffer_format_list(buffer *bytes, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    char *room = (char *)buffer_reserve(bytes, length < 0 ? SIZE_MAX : (size_t)length);
    if (room != NULL)
        bytes->length += (size_t)vsnprintf(room, (size_t)length + 1, format, arguments);
}

void buffer_format(buffer *bytes, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(bytes, format, arguments);
    va_end(arguments);
}

char *buffer_text(buffer *bytes, error *err)
{
    uint8_t *end = buffer_reserve(bytes, 0);
    if (end == NULL || bytes->failed) {
        error_memory(err);
        return NULL;
    }
    *end = '\0';
    return (char *)bytes->data;
}

void buffer_free(buffer *bytes)
{
    free(bytes->data);
    *bytes = (buffer){0};
}
