/* The program's standard streams, as a job's listener. */
#pragma once

#include "ladle.h"

typedef struct {
    bool is_terminal; /* standard error */
    bool bar_shown;
    double last_line; /* when progress last went into a log */
} console;

ladle_listener console_listener(console *self);

void console_print_error(console *self, const char *text);
void console_clear_bar(console *self);
