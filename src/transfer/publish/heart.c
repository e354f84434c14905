#include "transfer/publish/heart.h"

#define KEPT_BEATS 2

static bool write_beat(const heart *self, unsigned number, error *err)
{
    arena memory = {0};
    const char *path = arena_format(&memory, err, "%s-%u", self->stem, number);
    bool done = path != NULL && fs_put(self->fs, path, slice_of(""), err);
    arena_free(&memory);
    return done;
}

static bool remove_beat(const heart *self, file_system *fs, unsigned number, error *err)
{
    arena memory = {0};
    const char *path = arena_format(&memory, err, "%s-%u", self->stem, number);
    bool done = path != NULL && fs_remove_file(fs, path, err);
    arena_free(&memory);
    return done;
}

static void beat(heart *self)
{
    error err;
    unsigned number = self->beats++;
    if (!write_beat(self, number, &err))
        log_detail(self->fs->job, "cannot renew a claim: %s", err.message);
    if (number >= KEPT_BEATS && !remove_beat(self, self->fs, number - KEPT_BEATS, &err))
        log_detail(self->fs->job, "%s", err.message);
}

static void *keep_beating(void *data)
{
    heart *self = data;
    pthread_mutex_lock(&self->lock);
    while (self->is_beating) {
        if (!condition_wait(&self->wake, &self->lock, self->period) && self->is_beating &&
            !self->fs->job->cancelled) {
            pthread_mutex_unlock(&self->lock);
            beat(self);
            pthread_mutex_lock(&self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

bool heart_start(heart *self, file_system *fs, const char *stem, double period, error *err)
{
    *self = (heart){.fs = fs,
                    .stem = stem,
                    .period = period,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .wake = PTHREAD_COND_INITIALIZER,
                    .is_beating = true};
    int problem = pthread_create(&self->thread, NULL, keep_beating, self);
    if (problem != 0)
        self->is_beating = false;
    return problem == 0 || error_errno(err, problem, "cannot start a thread");
}

bool heart_stop(heart *self, file_system *fs, error *err)
{
    if (!self->is_beating)
        return true;
    pthread_mutex_lock(&self->lock);
    self->is_beating = false;
    pthread_cond_signal(&self->wake);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
    pthread_cond_destroy(&self->wake);
    pthread_mutex_destroy(&self->lock);
    /* An interruption may have kept the last beat from removing its forerunner. */
    for (unsigned back = 1; back <= KEPT_BEATS + 1 && back <= self->beats; back++) {
        if (!remove_beat(self, fs, self->beats - back, err))
            return false;
    }
    return true;
}
