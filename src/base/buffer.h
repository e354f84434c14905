/* Growing bytes. A zeroed buffer is empty. A failed allocation is remembered and makes later
 * appends do nothing, so a run of appends needs one buffer_check at its end. */
#pragma once

#include <stdarg.h>

#include "base/error.h"
#include "base/slice.h"

/* This many bytes past the capacity may be read and written, so that loops can copy in blocks. */
#define BUFFER_SLACK 64

typedef struct {
    uint8_t *data;
    size_t length, capacity;
    bool failed;
} buffer;

uint8_t *buffer_grow(buffer *bytes, size_t more);

/* Room for `more` bytes at the end, or NULL. The caller adds what it wrote to `length`. */
static inline uint8_t *buffer_reserve(buffer *bytes, size_t more)
{
    if (__builtin_expect(more < bytes->capacity - bytes->length, 1))
        return bytes->data + bytes->length;
    return buffer_grow(bytes, more);
}

/* Sets the length after writing up to `end` in reserved room. */
static inline void buffer_end_at(buffer *bytes, const void *end)
{
    bytes->length = (size_t)((const uint8_t *)end - bytes->data);
}

static inline void buffer_append(buffer *bytes, const void *data, size_t length)
{
    uint8_t *room = buffer_reserve(bytes, length);
    if (room != NULL && length > 0) {
        memcpy(room, data, length);
        bytes->length += length;
    }
}

static inline void buffer_append_byte(buffer *bytes, uint8_t byte)
{
    buffer_append(bytes, &byte, 1);
}

static inline void buffer_append_slice(buffer *bytes, slice text)
{
    buffer_append(bytes, text.data, text.length);
}

static inline void buffer_append_text(buffer *bytes, const char *text)
{
    buffer_append(bytes, text, strlen(text));
}

static inline slice buffer_slice(const buffer *bytes)
{
    return (slice){bytes->data, bytes->length};
}

static inline bool buffer_check(const buffer *bytes, error *err)
{
    return !bytes->failed || error_memory(err);
}

void buffer_format(buffer *bytes, const char *format, ...) PRINTF_LIKE(2);
void buffer_format_list(buffer *bytes, const char *format, va_list arguments);

/* The contents as a C string, until the next change; NULL and an error if an append failed. */
char *buffer_text(buffer *bytes, error *err);

void buffer_free(buffer *bytes);

/* Copies short values with no branch on their length: both sides need BUFFER_SLACK bytes after
 * them. Returns the end of the copy. */
static inline void *copy_with_slack(void *to, const void *from, size_t length)
{
    typedef uint8_t block __attribute__((vector_size(32), aligned(1), may_alias));
    ((block *)to)[0] = ((const block *)from)[0];
    ((block *)to)[1] = ((const block *)from)[1];
    if (length > 2 * sizeof(block))
        memcpy(to, from, length);
    return (char *)to + length;
}
