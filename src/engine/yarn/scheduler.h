/* A scheduler's command, which is given the secrets, and whose lines are listened to. */
#pragma once

#include "base/child.h"

#define SCHEDULER_SECRETS_PATH "/dev/fd/3"

/* Set the first two members and zero the rest. */
typedef struct {
    bool (*hear)(void *listener, const char *line, error *err);
    void *listener;
    child program;
    int printed;
    buffer pending;
} scheduler;

/* The caller ends it either way. */
bool scheduler_start(scheduler *self, const text_list *command, const text_list *variables,
                     slice secrets, error *err);

/* Passes on what it prints for about that long, or until it ends. */
bool scheduler_listen(scheduler *self, double seconds, error *err);

/* Ends it if it still runs, hears its last lines, and frees it. */
void scheduler_end(scheduler *self);
