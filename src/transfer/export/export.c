#include "transfer/export/export.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/units.h"
#include "engine/engine.h"
#include "transfer/export/blame.h"
#include "transfer/export/pipeline.h"
#include "transfer/hive/request.h"
#include "transfer/hive/source.h"
#include "transfer/pace.h"
#include "transfer/remote/export.h"
#include "transfer/remote/job.h"
#include "transfer/settings/settings.h"

typedef struct {
    export_plan plan;
    db_login login;
    export_rejects rejects;
    export_session *sessions; /* the first also does all but the loading */
    size_t most_sessions, session_count;
    size_t workers; /* those that load in their place, on other machines */
    export_outcome outcome;
    uint64_t rows_before; /* for --validate */
    bool staged;          /* the staging table may hold this run's rows */
    bool finished;
    double started;
} export;

/* Sqoop's --direct hands the files to COPY in CSV mode, or to LOAD DATA, which have other habits.
 */
static void read_as_direct(const char *url, text_layout *layout)
{
    bool postgres = text_starts_with(url, "jdbc:postgresql:");
    if (!postgres && !text_starts_with(url, "jdbc:mysql:"))
        return;
    if (!layout->null_string_given)
        layout->null_string = slice_of(postgres ? "" : "\\N");
    if (!layout->null_other_given)
        layout->null_other = layout->null_string;
    if (postgres && layout->enclose.length == 0)
        layout->enclose = slice_of("\"");
    layout->mysql_escapes = !postgres;
    layout->postgres_csv = postgres && !layout->enclose_always;
}

static bool input_options(const run *this_run, format_options *chosen, error *err)
{
    const format *kind;
    const options *given = this_run->options;
    if (!settings_format(this_run, &kind, chosen, err) ||
        !settings_input_layout(this_run, &chosen->text, err))
        return false;
    if (option_given(given, OPTION_DIRECT))
        read_as_direct(option_text(given, OPTION_CONNECT), &chosen->text);
    return true;
}

bool export_check(const run *this_run, error *err)
{
    export_plan plan;
    format_options chosen;
    return export_plan_start(&plan, this_run, err) && settings_check_login(this_run, err) &&
           settings_check_validation(this_run, err) && hive_check_options(this_run, err) &&
           pace_check(this_run->options, err) && remote_export_check(this_run, err) &&
           input_options(this_run, &chosen, err);
}

bool export_find_files(const run *this_run, dataset *files, export_source *source, error *err)
{
    format_options chosen;
    *files = (dataset){0};
    source->files = files;
    if (!input_options(this_run, &chosen, err))
        return false;
    if (!option_given(this_run->options, OPTION_HCATALOG_TABLE))
        return options_require(this_run->options, OPTION_EXPORT_DIR, err) &&
               dataset_open(files, &chosen, option_text(this_run->options, OPTION_EXPORT_DIR), err);
    files->options = chosen;
    source->absent_is_null = true;
    return hive_source_open(this_run, files, err);
}

static bool empty_staging(export *self, error *err)
{
    return db_query(self->sessions->db, NULL, err, "DELETE FROM %s", self->plan.staging.sql_name);
}

static bool claim_staging(export *self, error *err)
{
    const export_plan *plan = &self->plan;
    uint64_t count;
    if (option_given(plan->run->options, OPTION_CLEAR_STAGING_TABLE) && !empty_staging(self, err))
        return false;
    if (!session_count_rows(self->sessions, &plan->staging, &count, err))
        return false;
    self->staged = count == 0;
    if (self->staged)
        return true;
    error_set(err, "the staging table %s is not empty: it holds %" PRIu64 " rows",
              plan->staging.sql_name, count);
    return error_hint(err, "--clear-staging-table deletes them first");
}

/* Rows for one key must arrive in order, and a table that cannot roll back takes one at a time. */
static bool open_sessions(export *self, error *err)
{
    const export_plan *plan = &self->plan;
    const context *job = plan->run->job;
    bool parallel = plan->staging.sql_name != NULL ||
                    (plan->commit_every > 0 && !export_updates(plan) && export_can_roll_back(plan));
    size_t wanted =
        parallel && !plan->loader->single_writer && !remote_is_wanted(plan->run->options)
            ? self->most_sessions
            : 1;
    for (self->session_count = 1; self->session_count < wanted; self->session_count++) {
        export_session *next = &self->sessions[self->session_count];
        if (session_connect(next, &self->login, job, err) && session_prepare(next, plan, err))
            continue;
        if (err->kind != ERROR_BUSY)
            return false;
        log_warning(job, "going on with %zu connections: %s", self->session_count, err->message);
        break;
    }
    return true;
}

static bool read_through(const export_plan *plan, error *err)
{
    if (!export_can_reread(plan))
        return error_set(
            err, "%s cannot roll back, and there is no temporary table to check the rows in",
            plan->name);
    log_warning(plan->run->job,
                "%s cannot roll back, and there is no temporary table to try the rows in: "
                "they are parsed first, but only the table can check its constraints",
                plan->name);
    export_input source;
    const batch *rows;
    bool done = export_input_open(&source, plan, (export_reading){0}, err);
    while (done && (done = export_input_next(&source, &rows, err)) && rows != NULL) {
    }
    export_input_close(&source);
    return done;
}

static bool count_before(export *self, error *err)
{
    return !option_given(self->plan.run->options, OPTION_VALIDATE) ||
           session_count_rows(self->sessions, &self->plan.table, &self->rows_before, err);
}

static uint64_t inserted_rows(const export_plan *plan, export_counts counts)
{
    return plan->mode == EXPORT_INSERT   ? counts.rows
           : plan->mode == EXPORT_UPSERT ? counts.unmatched
                                         : 0;
}

static bool validate(export *self, error *err)
{
    const export_plan *plan = &self->plan;
    uint64_t after;
    return !option_given(plan->run->options, OPTION_VALIDATE) ||
           (session_count_rows(self->sessions, &plan->table, &after, err) &&
            settings_validate(plan->run, inserted_rows(plan, self->outcome.loaded),
                              after > self->rows_before ? after - self->rows_before : 0, err));
}

static bool run_pipeline(export *self, error *err)
{
    if (remote_is_wanted(self->plan.run->options))
        return remote_export_run(&self->plan, &self->login, &self->outcome, &self->workers,
                                 &self->sessions->in_doubt, err);
    return export_pipeline_run(&self->plan, &self->rejects, self->sessions, self->session_count,
                               &self->outcome, err);
}

static bool commit_all(export *self, error *err)
{
    return validate(self, err) && export_rejects_publish(&self->rejects, err) &&
           session_commit(self->sessions, &self->plan, err);
}

static bool load_at_once(export *self, error *err)
{
    const export_plan *plan = &self->plan;
    export_session *session = self->sessions;
    if (!session_begin(session, plan, false, err))
        return false;
    if (export_updates(plan) && session->scratch == NULL && plan->loader->lend_index == NULL)
        log_warning(
            plan->run->job, "with no temporary table, each row takes a statement%s",
            merge_has_index(&plan->merge) ? "" : ", which needs an index on the key to be quick");
    return (export_can_roll_back(plan) || session->scratch != NULL || read_through(plan, err)) &&
           count_before(self, err) && run_pipeline(self, err) && commit_all(self, err);
}

static bool load_in_steps(export *self, error *err)
{
    return count_before(self, err) && run_pipeline(self, err) &&
           export_rejects_publish(&self->rejects, err) && validate(self, err);
}

static bool load_through_staging(export *self, error *err)
{
    const export_plan *plan = &self->plan;
    export_session *session = self->sessions;
    uint64_t count;
    if (!claim_staging(self, err) || !run_pipeline(self, err) ||
        !session_begin(session, plan, false, err) ||
        !session_count_rows(session, &plan->staging, &count, err))
        return false;
    if (count != self->outcome.loaded.rows) {
        self->staged = self->workers > 0 && count < self->outcome.loaded.rows;
        error_set(err, "the staging table %s holds %" PRIu64 " rows, but %" PRIu64 " were loaded",
                  plan->staging.sql_name, count, self->outcome.loaded.rows);
        return error_hint(err,
                          "each export that runs at the same time needs its own staging table");
    }
    return count_before(self, err) && session_move_staged(session, plan, err) &&
           empty_staging(self, err) && commit_all(self, err);
}

static bool open_rejects(export *self, error *err)
{
    const export_plan *plan = &self->plan;
    const char *path = option_text(plan->run->options, OPTION_REJECT_DIR);
    if (path == NULL)
        return true;
    if (plan->source->files == NULL)
        return error_set(err, "--reject-dir is for lines of text, and the input is no file");
    return export_rejects_open(&self->rejects, plan->source->files, path,
                               (uint64_t)plan->max_rejects, err);
}

static bool load(export *self, error *err)
{
    export_plan *plan = &self->plan;
    if (!session_connect(self->sessions, &self->login, plan->run->job, err) ||
        !export_plan_complete(plan, self->sessions->db, err) ||
        !session_prepare(self->sessions, plan, err) || !open_rejects(self, err) ||
        !open_sessions(self, err))
        return false;
    export_share *share = plan->source->share;
    if (share != NULL) {
        share->narrow(share);
        self->outcome.committed = share->earlier;
        return run_pipeline(self, err);
    }
    if (plan->staging.sql_name != NULL)
        return load_through_staging(self, err);
    return plan->commit_every > 0 ? load_in_steps(self, err) : load_at_once(self, err);
}

/* Whether loading the input again, a row at a time in the end, is harmless, and can be quick. */
static bool can_search(const export *self)
{
    const export_plan *plan = &self->plan;
    return export_can_reread(plan) && plan->mode != EXPORT_CALL && plan->table.transactional &&
           self->outcome.committed.rows == 0 && !self->sessions->commit_failed &&
           (!export_updates(plan) || merge_has_index(&plan->merge));
}

static void trace_refusal(export *self, error *refusal)
{
    const export_plan *plan = &self->plan;
    error ignored;
    if (self->outcome.placed)
        blame_place(plan, self->outcome.place, refusal);
    else if (refusal->kind == ERROR_VALUE && self->workers == 0 && can_search(self) &&
             session_connect(self->sessions, &self->login, plan->run->job, &ignored) &&
             session_prepare(self->sessions, plan, &ignored))
        blame_search(plan, self->sessions, refusal);
}

static void close_sessions(export *self)
{
    for (size_t i = 0; i < self->most_sessions; i++)
        session_close(&self->sessions[i]);
}

/* A task of its own, so that a signal can end whatever statement is waiting. */
static bool perform(void *shared, size_t index, const task_group *group, error *err)
{
    (void)index, (void)group;
    export *self = shared;
    self->finished = load(self, err);
    close_sessions(self);
    if (!self->finished && !self->plan.run->job->cancelled)
        trace_refusal(self, err);
    close_sessions(self);
    return self->finished;
}

static void interrupt(void *shared)
{
    export *self = shared;
    for (size_t i = 0; i < self->most_sessions; i++)
        session_cancel(&self->sessions[i]);
}

/* Even after a signal, so that the same command can run again. */
static void clean_staging(export *self)
{
    const context *job = self->plan.run->job;
    context undisturbed = {.config = job->config, .log = job->log, .listener = job->listener};
    error failure;
    if (!session_connect(self->sessions, &self->login, &undisturbed, &failure) ||
        !empty_staging(self, &failure))
        log_warning(job, "rows are left in the staging table %s: %s", self->plan.staging.sql_name,
                    failure.message);
    session_close(self->sessions);
}

static bool explain_state(export *self, error *err)
{
    const export_plan *plan = &self->plan;
    bool in_doubt = false, at_risk = false;
    for (size_t i = 0; i < self->most_sessions; i++) {
        in_doubt |= self->sessions[i].in_doubt;
        at_risk |= self->sessions[i].at_risk;
    }
    uint64_t committed = self->outcome.committed.rows;
    error ignored;
    if (committed > 0) {
        export_rejects_publish(&self->rejects, &ignored);
        if (self->workers == 0)
            ledger_report(&self->outcome.committed_rows, plan, &ignored);
    }
    err->kind = err->kind == ERROR_VALUE ? ERROR_GENERAL : err->kind;
    if (at_risk)
        return error_state(err, "%s cannot roll back, and may hold some of the rows", plan->name);
    if (committed > 0)
        return error_state(err, "%" PRIu64 " rows were committed to %s, as listed above%s",
                           committed, plan->name,
                           in_doubt ? "; the connection failed during one more commit" : "");
    if (in_doubt && (plan->staging.sql_name == NULL || self->sessions->in_doubt))
        return error_state(
            err, "the connection failed during the commit: %s has all of the transaction or none",
            plan->name);
    return error_state(
        err, plan->mode == EXPORT_CALL ? "no call of %s was committed" : "%s is as it was",
        plan->name);
}

static bool report_losses(const export_plan *plan, error *err)
{
    json_t *counts = json_object();
    bool done = run_report(plan->run, "lossy", counts, err);
    for (size_t i = 0; done && i < plan->read.count; i++) {
        const char *name = plan->read.fields[i].name;
        size_t loaded = schema_find(&plan->loaded, name);
        size_t count = plan->read_losses.counts[i] +
                       (loaded != NO_COLUMN ? plan->load_losses.counts[loaded] : 0);
        if (count == 0)
            continue;
        log_warning(plan->run->job,
                    "column %s of %s: %zu values were not kept exactly (--allow-lossy)", name,
                    plan->name, count);
        done = json_object_set_new(counts, name, json_integer((json_int_t)count)) == 0 ||
               error_memory(err);
    }
    return done;
}

static bool summarize(const export *self, error *err)
{
    const export_plan *plan = &self->plan;
    const run *this_run = plan->run;
    export_counts counts = self->outcome.loaded;
    uint64_t inserted = inserted_rows(plan, counts);
    uint64_t updated = export_updates(plan) ? counts.rows - counts.unmatched : 0;
    uint64_t unmatched = plan->mode == EXPORT_UPDATE ? counts.unmatched : 0;
    if (plan->source->files != NULL && plan->source->files->count == 0)
        log_warning(this_run->job, "the input has no files with data");
    if (self->rejects.count > 0)
        log_warning(this_run->job, "%" PRIu64 " lines were set aside in %s", self->rejects.count,
                    option_text(this_run->options, OPTION_REJECT_DIR));
    if (!report_losses(plan, err))
        return false;
    if (plan->mode != EXPORT_CALL)
        log_info(this_run->job,
                 "%s: %" PRIu64 " inserted, %" PRIu64 " updated, %" PRIu64 " unmatched", plan->name,
                 inserted, updated, unmatched);
    uint64_t bytes = this_run->progress->total_bytes;
    double seconds = clock_seconds() - self->started;
    size_t connections = self->workers > 0 ? self->workers : self->session_count;
    log_info(this_run->job, "Transferred %s in %.3f seconds (%s/sec) on %zu connection%s.",
             units_of_bytes((double)bytes).text, seconds,
             units_of_bytes((double)bytes / seconds).text, connections,
             connections == 1 ? "" : "s");
    log_info(this_run->job, "Exported %" PRIu64 " records.", counts.rows);
    const struct {
        const char *key;
        uint64_t value;
    } figures[] = {{"rows", counts.rows},       {"bytes", bytes},
                   {"inserted", inserted},      {"updated", updated},
                   {"unmatched", unmatched},    {"rejected", self->rejects.count},
                   {"connections", connections}};
    bool done = run_report(this_run, plan->mode == EXPORT_CALL ? "call" : "table",
                           json_string(plan->name), err);
    for (size_t i = 0; done && i < COUNT_OF(figures); i++)
        done =
            run_report(this_run, figures[i].key, json_integer((json_int_t)figures[i].value), err);
    return done;
}

static bool run_export(export *self, error *err)
{
    self->sessions = calloc((size_t)self->plan.connections, sizeof *self->sessions);
    if (self->sessions == NULL)
        return error_memory(err);
    self->most_sessions = (size_t)self->plan.connections;
    for (size_t i = 0; i < self->most_sessions; i++)
        pthread_mutex_init(&self->sessions[i].lock, NULL);
    engine_run(self->plan.run->job, &(task_plan){1, perform, interrupt, self}, err);
    if (self->finished) /* even if a signal came during the commit */
        return summarize(self, err) || run_is_done_anyway(self->plan.run, err);
    explain_state(self, err);
    if (self->staged)
        clean_staging(self);
    return false;
}

bool export_rows(const run *this_run, const export_source *source, error *err)
{
    export self = {.started = clock_seconds()};
    bool done = export_plan_start(&self.plan, this_run, err) &&
                settings_login(this_run, &self.login, err) &&
                db_loader_find(self.login.driver, &self.plan.loader, err);
    self.plan.source = source;
    if (source->files != NULL)
        this_run->progress->total_bytes = source->files->bytes;
    done = done && run_export(&self, err);
    free(self.sessions);
    buffer_free(&self.outcome.committed_rows);
    export_rejects_close(&self.rejects);
    export_plan_free(&self.plan);
    db_login_free(&self.login);
    return done;
}
