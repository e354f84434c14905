#include "fs/hdfs/keeper.h"

#include <math.h>
#include <stdlib.h>

#include "namenode.pb-c.h"

#define LONGEST_PERIOD 20.0 /* a third of the time after which others may take a lease */

typedef struct {
    keeper *owner;
    void (*work)(keeper *self); /* called with the lock held */
    double period;
    pthread_t thread;
    bool running;
} chore;

struct keeper {
    const context *job;
    rpc_client *namenode;
    const char *client_name;
    pthread_mutex_t lock;
    pthread_cond_t closed;
    bool closing;
    kept_file *files;
    chore chores[2]; /* apart, so that a slow NameNode does not silence the pipelines */
};

static void renew_lease(keeper *self)
{
    if (self->files == NULL)
        return;
    pthread_mutex_unlock(&self->lock);
    Pb__Name request = PB__NAME__INIT;
    request.name = (char *)self->client_name;
    error failure;
    if (!rpc_tell(self->namenode, "renewLease", &request.base, false, &failure))
        log_detail(self->job, "the lease on open files was not renewed: %s", failure.message);
    pthread_mutex_lock(&self->lock);
}

static void keep_pipelines(keeper *self)
{
    for (kept_file *file = self->files; file != NULL; file = file->next)
        file->keep_alive(file->owner);
}

static void *repeat(void *data)
{
    chore *job = data;
    keeper *self = job->owner;
    pthread_mutex_lock(&self->lock);
    while (!self->closing) {
        if (!condition_wait(&self->closed, &self->lock, job->period))
            job->work(self);
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static double period_within(double timeout)
{
    return timeout > 0 ? fmin(timeout / 4, LONGEST_PERIOD) : LONGEST_PERIOD;
}

bool keeper_open(const context *job, rpc_client *namenode, const char *client_name,
                 double datanode_timeout, keeper **opened, error *err)
{
    keeper *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    *self = (keeper){
        .job = job,
        .namenode = namenode,
        .client_name = client_name,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .closed = PTHREAD_COND_INITIALIZER,
        .chores = {
            {.owner = self, .work = renew_lease, .period = period_within(rpc_timeout(namenode))},
            {.owner = self, .work = keep_pipelines, .period = period_within(datanode_timeout)}}};
    *opened = self;
    return true;
}

void keeper_close(keeper *self)
{
    if (self == NULL)
        return;
    pthread_mutex_lock(&self->lock);
    self->closing = true;
    pthread_cond_broadcast(&self->closed);
    pthread_mutex_unlock(&self->lock);
    for (size_t i = 0; i < COUNT_OF(self->chores); i++) {
        if (self->chores[i].running)
            pthread_join(self->chores[i].thread, NULL);
    }
    pthread_cond_destroy(&self->closed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

bool keeper_add(keeper *self, kept_file *file, error *err)
{
    int failure = 0;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < COUNT_OF(self->chores) && failure == 0; i++) {
        chore *job = &self->chores[i];
        if (!job->running)
            failure = pthread_create(&job->thread, NULL, repeat, job);
        job->running = failure == 0;
    }
    if (failure == 0) {
        file->next = self->files;
        self->files = file;
    }
    pthread_mutex_unlock(&self->lock);
    return failure == 0 || error_errno(err, failure, "cannot start a thread");
}

void keeper_remove(keeper *self, kept_file *file)
{
    pthread_mutex_lock(&self->lock);
    kept_file **link = &self->files;
    while (*link != NULL && *link != file)
        link = &(*link)->next;
    if (*link != NULL)
        *link = file->next;
    pthread_mutex_unlock(&self->lock);
}
