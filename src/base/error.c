#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_cause(char *message, size_t size, const char *cause)
{
    size_t used = strlen(message);
    if (snprintf(message + used, size - used, ": %s", cause) < 0)
        message[used] = '\0';
}

void error_fill(error *err, error_kind kind, int errno_value, const char *format, ...)
{
    error filled = {.kind = kind}; /* the arguments may point into `err` */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(filled.message, sizeof filled.message, format, arguments);
    va_end(arguments);
    if (errno_value != 0) {
        char words[128];
        append_cause(filled.message, sizeof filled.message,
                     strerror_r(errno_value, words, sizeof words));
    }
    if (errno_value == ENOENT)
        filled.kind = ERROR_NOT_FOUND;
    if (errno_value == EEXIST || errno_value == ENOTEMPTY)
        filled.kind = ERROR_EXISTS;
    *err = filled;
}

void error_prefix(error *err, const char *format, ...)
{
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message / 2, format, arguments);
    va_end(arguments);
    append_cause(message, sizeof message, err->message);
    memcpy(err->message, message, sizeof message);
}

void error_describe(char *part, size_t size, const char *format, ...)
{
    if (part[0] != '\0')
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(part, size, format, arguments);
    va_end(arguments);
}
