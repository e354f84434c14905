/* A transform in an export. */
#include "api/job.h"

typedef struct {
    const ladle_hooks *hooks;
    export_source source;
    transformer *transform;
} transforming;

static bool next_rows(void *state, const batch **rows, error *err)
{
    transforming *self = state;
    return self->source.next(self->source.state, rows, err);
}

static bool transform_rows(void *state, const batch *rows, const batch **changed, error *err)
{
    transforming *self = state;
    *changed = rows;
    return rows->length == 0 || ((self->transform != NULL ||
                                  self->hooks->open_transformer(self->hooks->state, rows->schema,
                                                                &self->transform, err)) &&
                                 self->transform->apply(self->transform, rows, changed, err));
}

bool job_export(const run *this_run, export_source *source, error *err)
{
    transforming self = {this_run->hooks, *source, NULL};
    if (self.hooks->open_transformer != NULL) {
        source->next = source->next != NULL ? next_rows : NULL;
        source->transform = transform_rows;
        source->supplied = &self.hooks->added;
        source->state = &self;
    }
    bool done = export_rows(this_run, source, err);
    if (self.transform != NULL)
        self.transform->free(self.transform);
    *source = self.source;
    return done;
}

static bool export_files(const run *this_run, error *err)
{
    dataset files;
    export_source source = {0};
    bool done =
        export_find_files(this_run, &files, &source, err) && job_export(this_run, &source, err);
    dataset_free(&files);
    return done;
}

bool job_adjust_for_transform(ladle_job *job, tool *chosen, error *err)
{
    if (job->transform == NULL)
        return job->hooks.added.count == 0 || error_set(err, "an added column needs a transform");
    if (chosen->audience == FOR_EXPORT)
        chosen->perform = export_files;
    return chosen->audience & (FOR_IMPORT | FOR_IMPORT_ALL | FOR_EXPORT) ||
           error_set(err, "a transform is for import and export, not for %s", chosen->name);
}
