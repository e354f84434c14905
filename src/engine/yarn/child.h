/* A scheduler's command as a child process that does not outlive this one. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/context.h"

/* A shell that runs a command when it is fired, or when this process dies. A zeroed one is none. */
typedef struct {
    pid_t pid;
    int trigger;
} guard;

bool guard_set(guard *self, const text_list *command, error *err);
void guard_dismiss(guard *self);

/* Waits a few seconds for the command, which then goes on alone. Returns whether it succeeded. */
bool guard_fire(guard *self);

#define CHILD_SECRETS_PATH "/dev/fd/3"

/* Set the first two members and zero the rest. */
typedef struct {
    /* Gets each line that the child prints. */
    bool (*hear)(void *listener, const char *line, error *err);
    void *listener;
    pid_t pid; /* 0 once it has ended */
    int printed;
    bool succeeded;
    buffer pending;
    guard ender;
} child;

/* In a session of its own, with `variables` (name=value) before this process's, and the credentials
 * at CHILD_SECRETS_PATH. */
bool child_start(child *self, const text_list *command, const text_list *variables, slice secrets,
                 error *err);

/* Passes on what it prints for about that long, or until it ends. */
bool child_listen(child *self, double seconds, error *err);

/* Ends it if it still runs, hears its last lines, and frees it. */
void child_end(child *self);
