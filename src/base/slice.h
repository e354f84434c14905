/* Borrowed bytes. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

typedef struct {
    const uint8_t *data;
    size_t length;
} slice;

/* The arguments for "%.*s"; the second form is for values quoted in messages. */
#define SLICE_FORMAT(text) (int)(text).length, (const char *)(text).data
#define SLICE_EXCERPT(text) \
    (int)((text).length < 80 ? (text).length : 80), (const char *)(text).data

static inline slice slice_of(const char *text)
{
    return (slice){(const uint8_t *)text, strlen(text)};
}

static inline slice slice_between(const void *start, const void *end)
{
    return (slice){start, (size_t)((const char *)end - (const char *)start)};
}

static inline bool slice_equal(slice a, slice b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

/* Whether `text` is `word`, in any letter case. */
static inline bool slice_is_word(slice text, const char *word)
{
    return text.length == strlen(word) &&
           strncasecmp((const char *)text.data, word, text.length) == 0;
}

/* Orders as unsigned bytes. */
static inline int slice_compare(slice a, slice b)
{
    size_t shared = a.length < b.length ? a.length : b.length;
    int order = shared == 0 ? 0 : memcmp(a.data, b.data, shared);
    return order != 0 ? order : (a.length > b.length) - (a.length < b.length);
}

static inline slice slice_trim(slice text)
{
    while (text.length > 0 && text.data[0] <= ' ')
        text = (slice){text.data + 1, text.length - 1};
    while (text.length > 0 && text.data[text.length - 1] <= ' ')
        text.length--;
    return text;
}

static inline bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}
