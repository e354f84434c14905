/* Runs the tasks of a plan on threads. */
#pragma once

#include "base/context.h"

typedef struct task_group task_group;

typedef struct {
    size_t count;
    bool (*perform)(void *shared, size_t index, const task_group *group, error *err);
    /* Called once, from the caller's thread, when a task fails or the job is cancelled, to
     * unblock the tasks that are waiting for something. May be NULL. */
    void (*interrupt)(void *shared);
    void *shared;
} task_plan;

/* Runs all tasks at once and waits for them. The error is the first that any had; tasks that all
 * succeed have succeeded, even if the job was cancelled meanwhile. */
bool engine_run(const context *job, const task_plan *plan, error *err);

/* How many cores this process may use. */
size_t engine_core_count(void);

/* False, with ERROR_CANCELLED, once another task has failed or the job is cancelled. */
bool task_continues(const task_group *group, error *err);
