/* Errors as values. A function that can fail returns false and fills its caller's error. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
    ERROR_GENERAL,
    ERROR_NOT_FOUND,
    ERROR_EXISTS,
    ERROR_CANCELLED,
    ERROR_BUSY,    /* the other side has no room for us now */
    ERROR_PASSING, /* a server or a link failed midway, and the whole job may be tried again */
    ERROR_MEMORY,  /* of our own, so no other server or second try is a remedy */
    ERROR_VALUE,   /* about the value in `row` and `column` of the batch at hand */
} error_kind;

typedef struct error {
    error_kind kind;
    size_t row, column;
    char message[1024]; /* what happened and where; lower case, no full stop */
    char state[256];    /* what state things are in, or empty */
    char hint[512];     /* what to do, or empty */
} error;

void error_fill(error *err, error_kind kind, int errno_value, const char *format, ...)
    PRINTF_LIKE(4);
void error_prefix(error *err, const char *format, ...) PRINTF_LIKE(2);
void error_describe(char *part, size_t size, const char *format, ...) PRINTF_LIKE(3);

/* The macros below are false where the compiler can see it, for `return error_set(...)`. */
static inline bool error_failed(void)
{
    return false;
}

/* Each of these starts a new error. error_errno appends the system's words, and sets the kind. */
#define error_set(err, ...) (error_fill(err, ERROR_GENERAL, 0, __VA_ARGS__), error_failed())
#define error_set_kind(err, kind, ...) (error_fill(err, kind, 0, __VA_ARGS__), error_failed())
#define error_errno(err, number, ...) \
    (error_fill(err, ERROR_GENERAL, number, __VA_ARGS__), error_failed())
#define error_memory(err) error_set_kind(err, ERROR_MEMORY, "out of memory")

/* Puts "what the caller was doing: " in front of the message. */
#define error_context(err, ...) (error_prefix(err, __VA_ARGS__), error_failed())

/* These keep an earlier hint or state: the lower layer knows better. */
#define error_hint(err, ...) \
    (error_describe((err)->hint, sizeof(err)->hint, __VA_ARGS__), error_failed())
#define error_state(err, ...) \
    (error_describe((err)->state, sizeof(err)->state, __VA_ARGS__), error_failed())
