#include "engine/engine.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#define POLL_SECONDS 0.05

struct task_group {
    const context *job;
    const task_plan *plan;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t running;
    atomic_bool failed;
    error first_error;
};

typedef struct {
    task_group *group;
    size_t index;
    pthread_t thread;
} task;

bool task_continues(const task_group *group, error *err)
{
    return !(group->failed || group->job->cancelled) ||
           error_set_kind(err, ERROR_CANCELLED, "interrupted");
}

/* With the lock held. */
static void record_failure(task_group *group, const error *err)
{
    /* What a task says once it has been interrupted is only a symptom. */
    if (!group->failed && context_continues(group->job, &group->first_error))
        group->first_error = *err;
    else if (!group->failed)
        error_state(&group->first_error, "%s", err->state);
    group->failed = true;
}

static void *perform_task(void *argument)
{
    task *self = argument;
    task_group *group = self->group;
    error err = {0};
    bool done = group->plan->perform(group->plan->shared, self->index, group, &err);
    pthread_mutex_lock(&group->lock);
    if (!done)
        record_failure(group, &err);
    group->running--;
    pthread_cond_signal(&group->changed);
    pthread_mutex_unlock(&group->lock);
    return NULL;
}

/* With the lock held. Cancellation may come from a signal handler, so it has to be polled. */
static void wait_for_end_or_failure(task_group *group)
{
    while (group->running > 0 && !group->failed && !group->job->cancelled)
        (void)condition_wait(&group->changed, &group->lock, POLL_SECONDS);
}

bool engine_run(const context *job, const task_plan *plan, error *err)
{
    task *tasks = calloc(plan->count + 1, sizeof *tasks);
    if (tasks == NULL)
        return error_memory(err);
    task_group group = {.job = job,
                        .plan = plan,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    pthread_mutex_lock(&group.lock);
    while (group.running < plan->count && !group.failed) {
        task *next = &tasks[group.running];
        *next = (task){.group = &group, .index = group.running};
        int status = pthread_create(&next->thread, NULL, perform_task, next);
        if (status == 0) {
            group.running++;
        } else {
            error_errno(err, status, "cannot start a thread");
            record_failure(&group, err);
        }
    }
    size_t started = group.running;
    wait_for_end_or_failure(&group);
    pthread_mutex_unlock(&group.lock);
    if ((group.failed || job->cancelled) && plan->interrupt != NULL)
        plan->interrupt(plan->shared);
    for (size_t i = 0; i < started; i++)
        pthread_join(tasks[i].thread, NULL);
    free(tasks);
    if (group.failed)
        *err = group.first_error;
    return !group.failed;
}

size_t engine_core_count(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (size_t)CPU_COUNT(&cores) : 1;
}
