/* ladle_job_read. The job runs on a thread of its own, with the stream as its destination. */
#include <errno.h>
#include <stdlib.h>

#include "api/arrow.h"
#include "api/job.h"
#include "engine/channel.h"
#include "transfer/dataset/columns.h"
#include "transfer/import/handover.h"
#include "transfer/import/import.h"

#define ARRAYS_IN_FLIGHT 16

typedef struct outgoing_stream {
    handover receiver;
    ladle_job *job;
    pthread_t thread;
    bool joined, begun;
    bool takes_buffers; /* an import's batches are filled anew; a file reader's may not be */
    /* The stream itself comes first, once its columns are known; then arrays. */
    channel *arrays;
} outgoing_stream;

static void free_array(struct ArrowArray *array)
{
    array->release(array);
    free(array);
}

static bool append_rows(handover *receiver, const batch *rows, error *err)
{
    outgoing_stream *self = (outgoing_stream *)receiver;
    struct ArrowArray *array = malloc(sizeof *array);
    if (array == NULL)
        return error_memory(err);
    if (!arrow_give_rows(rows, self->takes_buffers, array, err)) {
        free(array);
        return false;
    }
    if (channel_put(self->arrays, array))
        return true;
    free_array(array);
    return error_set_kind(err, ERROR_CANCELLED, "interrupted");
}

static void announce(handover *receiver)
{
    channel_put(((outgoing_stream *)receiver)->arrays, receiver);
}

static bool open_destination(void *job, const schema *columns, destination **opened, error *err)
{
    handover *receiver = &((ladle_job *)job)->outgoing->receiver;
    *receiver = (handover){.base.label = "the stream", .begin = announce, .take = append_rows};
    destination *self = *opened = handover_destination(receiver);
    bool done = schema_copy(&self->columns, columns, err);
    arrow_adapt(&self->columns);
    return done;
}

static bool next_from_files(void *reading, const batch **rows, error *err)
{
    return dataset_next(reading, rows, err);
}

static bool read_files(const run *this_run, error *err)
{
    dataset files;
    schema columns = {0};
    dataset_reader *reading = NULL;
    options none = {0};
    run plain = *this_run;
    plain.options = &none; /* those of an export mean nothing to the second half of an import */
    bool done =
        export_find_files(this_run, &files, &(export_source){0}, err) &&
        files_choose_columns(this_run, &files, &columns, err) &&
        dataset_reader_open(&files, &(dataset_request){.wanted = &columns}, &reading, err) &&
        import_stream(&plain, &columns, next_from_files, reading, err);
    dataset_reader_free(reading);
    schema_free(&columns);
    dataset_free(&files);
    options_free(&none);
    return done;
}

static bool adjust(ladle_job *job, tool *chosen, error *err)
{
    static const option_id elsewhere[] = {OPTION_TARGET_DIR,  OPTION_WAREHOUSE_DIR,
                                          OPTION_HIVE_IMPORT, OPTION_MERGE_KEY,
                                          OPTION_DRY_RUN,     OPTION_HELP};
    for (size_t i = 0; i < COUNT_OF(elsewhere); i++) {
        if (option_given(&job->options, elsewhere[i]))
            return error_set(err, "--%s does not apply to a stream",
                             option_describe(elsewhere[i])->name);
    }
    job->hooks.open_destination = open_destination;
    job->outgoing->takes_buffers = job->tool == &import_tool;
    if (job->tool == &import_tool)
        return !option_given(&job->options, OPTION_HCATALOG_TABLE) ||
               error_set(err, "--hcatalog-table does not apply to a stream");
    chosen->check = NULL;
    chosen->perform = read_files;
    if (job->tool != &export_tool)
        return error_set(err, "a stream is for import and export, not for %s", chosen->name);
    return !option_given(&job->options, OPTION_CONNECT) ||
           error_set(err, "--connect does not apply to a stream of files");
}

static void *run_job(void *state)
{
    outgoing_stream *self = state;
    job_run(self->job, adjust);
    channel_close(self->arrays);
    return NULL;
}

static void join(outgoing_stream *self)
{
    if (!self->joined)
        pthread_join(self->thread, NULL);
    self->joined = true;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *given)
{
    outgoing_stream *self = stream->private_data;
    error ignored;
    return arrow_give_schema(&self->receiver.base.columns, given, &ignored) ? 0 : ENOMEM;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *given)
{
    outgoing_stream *self = stream->private_data;
    struct ArrowArray *array = channel_take(self->arrays);
    *given = array != NULL ? *array : (struct ArrowArray){0};
    free(array);
    if (given->release != NULL)
        return 0;
    join(self);
    return ladle_job_error(self->job) == NULL ? 0 : EIO;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    outgoing_stream *self = stream->private_data;
    return self->joined ? ladle_job_error(self->job) : NULL;
}

static void free_stream(outgoing_stream *self)
{
    if (!self->joined) {
        ladle_job_cancel(self->job);
        channel_close(self->arrays);
        join(self);
    }
    for (struct ArrowArray *array; self->begun && (array = channel_take(self->arrays)) != NULL;)
        free_array(array);
    channel_free(self->arrays);
    schema_free(&self->receiver.base.columns);
    ladle_job_free(self->job);
    free(self);
}

static void release(struct ArrowArrayStream *stream)
{
    free_stream(stream->private_data);
    stream->release = NULL;
}

bool ladle_job_read(ladle_job *job, struct ArrowArrayStream *stream)
{
    error ignored;
    outgoing_stream *self = job->used ? NULL : calloc(1, sizeof *self);
    if (self == NULL) {
        job->error_text = job->used ? "a job runs only once" : "out of memory";
        return false;
    }
    job->outgoing = self;
    job->references++;
    self->job = job;
    self->arrays = channel_new(ARRAYS_IN_FLIGHT, &ignored);
    self->joined = self->arrays == NULL || pthread_create(&self->thread, NULL, run_job, self) != 0;
    if (self->joined)
        job->error_text = "out of memory";
    self->begun = !self->joined && channel_take(self->arrays) != NULL;
    if (!self->begun) {
        free_stream(self);
        return false;
    }
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    return true;
}
