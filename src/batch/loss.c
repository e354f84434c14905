#include "batch/loss.h"

#include <stdarg.h>
#include <stdio.h>

bool loss_accept(const losses *policy, size_t row, size_t index, const char *hint, error *err,
                 const char *format, ...)
{
    if (policy != NULL && policy->allowed) {
        policy->counts[index]++;
        return true;
    }
    char problem[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    error_set(err, "%s", problem);
    if (hint != NULL)
        error_hint(err, policy != NULL ? "%s; --allow-lossy writes what Sqoop would" : "%s", hint);
    return error_at_value(err, row, index);
}
