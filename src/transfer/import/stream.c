#include "transfer/import/import.h"

#include "transfer/import/sink.h"
#include "transfer/settings/settings.h"

static bool refuse_database_options(const options *given, error *err)
{
    static const option_id about_a_database[] = {
        OPTION_CONNECT,     OPTION_QUERY,          OPTION_WHERE,
        OPTION_COLUMNS,     OPTION_DRY_RUN,        OPTION_VALIDATE,
        OPTION_INCREMENTAL, OPTION_BOUNDARY_QUERY, OPTION_COUNT_QUERY};
    for (size_t i = 0; i < COUNT_OF(about_a_database); i++) {
        if (option_given(given, about_a_database[i]))
            return error_set(err, "--%s does not apply to rows from a stream",
                             option_describe(about_a_database[i])->name);
    }
    return true;
}

static bool write_all(table_import *self, bool (*next)(void *, const batch **, error *),
                      void *state, error *err)
{
    import_sink *sink = NULL;
    const batch *rows = NULL;
    bool done = import_sink_open(self, &sink, err);
    do {
        done = done && context_continues(self->run->job, err) && next(state, &rows, err) &&
               import_sink_take(sink, 0, rows, err);
    } while (done && rows != NULL);
    done = done && import_sink_finish(sink, err);
    import_sink_free(sink);
    return done;
}

bool import_stream(const run *this_run, const schema *columns,
                   bool (*next)(void *state, const batch **rows, error *err), void *state,
                   error *err)
{
    table_import self = {.run = this_run, .plan = {.parts = 1}};
    self.rows = (selection){.table_name = option_text(this_run->options, OPTION_TABLE),
                            .label = "the stream"};
    bool done = refuse_database_options(this_run->options, err) &&
                schema_copy(&self.rows.available, columns, err) &&
                schema_copy(&self.rows.columns, columns, err) &&
                settings_map_columns(this_run, &self.rows.columns, err) &&
                import_prepare(&self, NULL, err) && write_all(&self, next, state, err) &&
                import_commit(&self, NULL, err) &&
                (import_report(&self, this_run->report, err) || run_is_done_anyway(this_run, err));
    if (!done)
        import_explain_failure(&self, err);
    import_free(&self);
    return done;
}
