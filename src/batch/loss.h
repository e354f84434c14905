/* What happens when a value cannot be kept: a stop, or under --allow-lossy a count. */
#pragma once

#include <stdatomic.h>

#include "base/error.h"

/* Shared by all threads of a job. A NULL `losses` allows none. */
typedef struct {
    bool allowed;
    atomic_size_t *counts; /* for each column of the schema that is being written */
} losses;

/* Counts the loss and returns true if it is allowed. Otherwise fills an ERROR_VALUE whose message
 * completes the sentence "column NAME of TABLE (KEY) ...", such as "contains a newline". */
bool loss_accept(const losses *policy, size_t row, size_t index, const char *hint, error *err,
                 const char *format, ...) PRINTF_LIKE(6);

/* Marks the error just set as one about that value. Returns false. */
static inline bool error_at_value(error *err, size_t row, size_t index)
{
    err->kind = ERROR_VALUE;
    err->row = row;
    err->column = index;
    return false;
}
