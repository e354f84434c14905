#include "cli/console.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "base/units.h"

#define SECONDS_BETWEEN_LINES 10
#define WIDEST_BAR 30

void console_clear_bar(console *self)
{
    if (self->bar_shown)
        fputs("\r\033[J", stderr);
    self->bar_shown = false;
}

void console_print_error(console *self, const char *text)
{
    console_clear_bar(self);
    if (self->output_errno == EPIPE) /* as in `| head`: the reader has all that it wants */
        return;
    fprintf(stderr, "error: %s\n", text);
    if (self->output_errno != 0)
        fprintf(stderr, "  standard output: %s\n", strerror(self->output_errno));
}

static void print_log(void *state, ladle_level level, const char *line)
{
    console_clear_bar(state);
    fprintf(stderr, "%s%s\n", level == LADLE_WARNING ? "warning: " : "", line);
}

/* From 0 to just below 1, as totals are estimates; or -1. */
static double share_done(const ladle_progress *now)
{
    double share = now->total_rows > 0    ? (double)now->rows / (double)now->total_rows
                   : now->total_bytes > 0 ? (double)now->bytes / (double)now->total_bytes
                                          : -1;
    return share < 0.99 ? share : 0.99;
}

/* What matters most comes first, as a narrow window cuts the rest off. */
static void describe_progress(const ladle_progress *now, char *text, size_t size)
{
    double share = share_done(now);
    int used = 0;
    if (share > 0) {
        long left = (long)(now->seconds * (1 - share) / share + 1);
        used = snprintf(text, size, "%.0f%%, %ld:%02ld left, ", 100 * share, left / 60, left % 60);
    }
    snprintf(text + used, size - (size_t)used, "%" PRIu64 " rows, %s, %.0f rows/s", now->rows,
             units_of_bytes((double)now->bytes).text, (double)now->rows / now->seconds);
}

/* The cursor rests at the bar's start: a window that shrinks folds the bar into the lines below it,
 * where the next drawing erases it. */
static void draw_bar(console *self, const char *text, double share)
{
    struct winsize window = {0};
    int columns =
        ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 ? window.ws_col : 80;
    int width = columns - (int)strlen(text) - 4;
    width = share < 0 || width < 5 ? 0 : width < WIDEST_BAR ? width : WIDEST_BAR;
    char bar[WIDEST_BAR + 4] = "";
    if (width > 0) {
        snprintf(bar, sizeof bar, "[%*s] ", width, "");
        memset(bar + 1, '#', (size_t)(share * width));
    }
    fprintf(stderr, "\r%s%.*s\033[J\r", bar, columns - 1, text);
    self->bar_shown = true;
}

static void print_progress(void *state, const ladle_progress *now)
{
    console *self = state;
    char text[160];
    if (now->rows == 0)
        return;
    describe_progress(now, text, sizeof text);
    if (self->can_draw) {
        pid_t foreground = tcgetpgrp(STDERR_FILENO);
        if (foreground < 0 || foreground == getpgrp())
            draw_bar(self, text, share_done(now));
        else
            self->bar_shown = false; /* the line is the shell's now */
    } else if (now->seconds >= self->last_line + SECONDS_BETWEEN_LINES) {
        fprintf(stderr, "Progress: %s\n", text);
        self->last_line = now->seconds;
    }
}

static bool print_output(void *state, const char *bytes, size_t length)
{
    console *self = state;
    console_clear_bar(self);
    if (fwrite(bytes, 1, length, stdout) == length && fflush(stdout) == 0)
        return true;
    self->output_errno = errno;
    return false;
}

static bool ask_password(void *state, const char *prompt, char *password, size_t size)
{
    (void)state;
    struct termios before, silent;
    bool is_terminal = tcgetattr(STDIN_FILENO, &before) == 0;
    if (is_terminal) {
        silent = before;
        silent.c_lflag = (silent.c_lflag & ~(tcflag_t)ECHO) | ECHONL;
        tcsetattr(STDIN_FILENO, TCSAFLUSH, &silent);
        fputs(prompt, stderr);
    }
    /* Unlike a read, this wait ends at Ctrl-C. */
    bool entered = poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, -1) > 0 &&
                   fgets(password, (int)size, stdin) != NULL;
    if (is_terminal)
        tcsetattr(STDIN_FILENO, TCSANOW, &before);
    password[entered ? strcspn(password, "\r\n") : 0] = '\0';
    return entered;
}

ladle_listener console_listener(console *self)
{
    const char *kind = getenv("TERM");
    *self =
        (console){.can_draw = isatty(STDERR_FILENO) && (kind == NULL || strcmp(kind, "dumb") != 0)};
    return (ladle_listener){self, print_log, print_progress, print_output, ask_password};
}
