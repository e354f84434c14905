/* The program's standard streams, as a job's listener. */
#pragma once

#include "ladle.h"

typedef struct {
    bool can_draw; /* on standard error */
    bool bar_shown;
    double last_line; /* when progress last went into a log */
    int output_errno; /* why standard output failed, or 0 */
} console;

ladle_listener console_listener(console *self);

void console_print_error(console *self, const char *text);
void console_clear_bar(console *self);
