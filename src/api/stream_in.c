/* ladle_job_write. */
#include "api/arrow.h"
#include "api/job.h"
#include "transfer/import/import.h"

static bool check_export(const run *this_run, error *err)
{
    if (option_given(this_run->options, OPTION_EXPORT_DIR) ||
        option_given(this_run->options, OPTION_HCATALOG_TABLE))
        return error_set(err, "the rows come from the stream, so there can be no files to export");
    return export_check(this_run, err);
}

static bool write_stream(const run *this_run, error *err)
{
    const ladle_job *job = this_run->hooks->state;
    arrow_reader *rows = NULL;
    bool done = arrow_reader_open(job->incoming, &rows, err);
    if (done && job->tool == &export_tool)
        done = job_export(this_run,
                          &(export_source){.columns = arrow_reader_columns(rows),
                                           .next = arrow_reader_next,
                                           .state = rows},
                          err);
    else if (done)
        done = import_stream(this_run, arrow_reader_columns(rows), arrow_reader_next, rows, err);
    arrow_reader_free(rows);
    return done;
}

static bool adjust(ladle_job *job, tool *chosen, error *err)
{
    chosen->check = job->tool == &export_tool ? check_export : import_check_options;
    chosen->perform = write_stream;
    return job->tool == &import_tool || job->tool == &export_tool ||
           error_set(err, "a stream is for import and export, not for %s", chosen->name);
}

bool ladle_job_write(ladle_job *job, struct ArrowArrayStream *stream)
{
    job->incoming = stream;
    bool done = job_run(job, adjust);
    stream->release(stream);
    return done;
}
