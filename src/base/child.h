/* A long-running program that does not outlive this process, even one that is killed. */
#pragma once

#include "base/arena.h"
#include "base/process.h"

/* A shell that runs a command when it is fired, or when this process dies. A zeroed one is none. */
typedef struct {
    pid_t pid;
    int trigger;
} guard;

bool guard_set(guard *self, const text_list *command, error *err);
void guard_dismiss(guard *self);

/* Waits a few seconds for the command, which then goes on alone. */
void guard_fire(guard *self);

/* A zeroed one has not been started. */
typedef struct {
    pid_t pid; /* 0 once it has ended */
    bool succeeded;
    guard ender;
} child;

/* In a session of its own, with `variables` (name=value) before this process's. The caller ends it
 * either way. */
bool child_start(child *self, const text_list *command, const text_list *variables,
                 const int streams[PROCESS_STREAM_COUNT], error *err);

/* Whether it has ended, after a wait of at most that long. */
bool child_await(child *self, double seconds);

/* Ends it and what it has started, if it still runs. */
void child_end(child *self);
