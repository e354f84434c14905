#include "transfer/export/rejects.h"

#include <inttypes.h>
#include <stdio.h>

#define DRAIN_BYTES ((size_t)256 << 10)

enum { LINES, REASONS };

bool export_rejects_open(export_rejects *self, const dataset *files, const char *path,
                         uint64_t limit, error *err)
{
    *self = (export_rejects){.lock = PTHREAD_MUTEX_INITIALIZER,
                             .limit = limit,
                             .line_end = files->options.text.line_end};
    if (!location_open(files->options.job, path, &self->place, err))
        return false;
    const location *from = &files->place;
    if (from->fs != NULL && from->fs->driver == self->place.fs->driver &&
        path_is_within(self->place.url, from->url) &&
        !strstr(self->place.url + strlen(from->url), "/_"))
        return error_set(err,
                         "--reject-dir lies in --export-dir, so the next export would read it");
    return publication_begin(&self->place, PUBLISH_APPEND, &self->files, err);
}

static bool create_files(export_rejects *self, error *err)
{
    static const char *const names[] = {[LINES] = "rejects", [REASONS] = "_reasons"};
    unsigned number;
    bool done = publication_next_part(self->files, names[LINES], &number, err);
    for (size_t i = 0; done && i < COUNT_OF(names); i++) {
        char name[32];
        snprintf(name, sizeof name, "%s-m-%05u", names[i], number);
        done = publication_create(self->files, name, &self->outputs[i], err);
    }
    return done;
}

static bool drain(export_rejects *self, error *err)
{
    return (self->outputs[REASONS] != NULL || create_files(self, err)) &&
           output_drain(self->outputs[LINES], &self->pending[LINES], err) &&
           output_drain(self->outputs[REASONS], &self->pending[REASONS], err);
}

static bool add_line(export_rejects *self, const dataset_file *file, slice text, const error *why,
                     error *err)
{
    if (self->count == self->limit) {
        *err = *why;
        return error_context(err,
                             "more lines are unreadable than --max-rejects %" PRIu64 " allows: %s",
                             self->limit, file->label);
    }
    self->count++;
    slice end = self->line_end;
    buffer_append_slice(&self->pending[LINES], text);
    if (text.length < end.length ||
        !slice_equal((slice){text.data + text.length - end.length, end.length}, end))
        buffer_append_slice(&self->pending[LINES], end);
    buffer_format(&self->pending[REASONS], "%s: %s\n", file->label, why->message);
    return self->pending[LINES].length + self->pending[REASONS].length < DRAIN_BYTES ||
           drain(self, err);
}

bool export_reject(void *listener, const dataset_file *file, uint64_t line, slice text,
                   const error *why, error *err)
{
    (void)line;
    export_rejects *self = listener;
    pthread_mutex_lock(&self->lock);
    bool done = add_line(self, file, text, why, err);
    pthread_mutex_unlock(&self->lock);
    return done;
}

bool export_rejects_publish(export_rejects *self, error *err)
{
    if (self->count == 0 || self->published)
        return true;
    self->published = true;
    bool done = drain(self, err);
    for (size_t i = 0; i < COUNT_OF(self->outputs); i++) {
        done = done && output_finish(self->outputs[i], err);
        output_free(self->outputs[i]);
        self->outputs[i] = NULL;
    }
    return done && publication_commit(self->files, false, err);
}

void export_rejects_close(export_rejects *self)
{
    for (size_t i = 0; i < COUNT_OF(self->outputs); i++) {
        output_free(self->outputs[i]);
        buffer_free(&self->pending[i]);
    }
    publication_free(self->files);
    location_close(&self->place);
    *self = (export_rejects){0};
}
