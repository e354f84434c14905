#include "transfer/export/attempt.h"

#include <inttypes.h>

#include "engine/engine.h"
#include "transfer/export/blame.h"
#include "transfer/remote/export.h"
#include "transfer/remote/job.h"
#include "transfer/settings/settings.h"

static bool empty_staging(export_attempt *self, error *err)
{
    return db_query(self->sessions->db, NULL, err, "DELETE FROM %s", self->plan.staging.sql_name);
}

static bool claim_staging(export_attempt *self, error *err)
{
    const export_plan *plan = &self->plan;
    uint64_t count;
    bool clears =
        self->staged != NULL || option_given(plan->run->options, OPTION_CLEAR_STAGING_TABLE);
    if ((clears && !empty_staging(self, err)) ||
        !session_count_rows(self->sessions, &plan->staging, &count, err))
        return false;
    self->staged =
        count == 0 ? arena_copy(&self->memory, slice_of(plan->staging.sql_name), err) : NULL;
    if (count == 0)
        return self->staged != NULL;
    error_set(err, "the staging table %s is not empty: it holds %" PRIu64 " rows",
              plan->staging.sql_name, count);
    return error_hint(err,
                      "an export that was killed leaves its rows there; if nothing else is using "
                      "the table, add --clear-staging-table, which deletes them first");
}

/* Rows for one key must arrive in order, and a table that cannot roll back takes one at a time. */
static bool open_sessions(export_attempt *self, error *err)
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

static bool count_before(export_attempt *self, error *err)
{
    if (!option_given(self->plan.run->options, OPTION_VALIDATE) || self->outcome.committed.rows > 0)
        return true;
    return session_count_rows(self->sessions, &self->plan.table, &self->rows_before, err);
}

static bool validate(export_attempt *self, error *err)
{
    const export_plan *plan = &self->plan;
    uint64_t after;
    return !option_given(plan->run->options, OPTION_VALIDATE) ||
           (session_count_rows(self->sessions, &plan->table, &after, err) &&
            settings_validate(plan->run, export_inserted_rows(plan, self->outcome.loaded),
                              after > self->rows_before ? after - self->rows_before : 0, err));
}

static bool run_pipeline(export_attempt *self, error *err)
{
    if (remote_is_wanted(self->plan.run->options))
        return remote_export_run(&self->plan, &self->login, &self->outcome, &self->workers,
                                 &self->sessions->in_doubt, err);
    return export_pipeline_run(&self->plan, &self->rejects, self->sessions, self->session_count,
                               &self->outcome, err);
}

static bool commit_all(export_attempt *self, error *err)
{
    return validate(self, err) && export_rejects_publish(&self->rejects, err) &&
           session_commit(self->sessions, &self->plan, err);
}

static bool load_at_once(export_attempt *self, error *err)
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

static bool load_in_steps(export_attempt *self, error *err)
{
    return count_before(self, err) && run_pipeline(self, err) &&
           export_rejects_publish(&self->rejects, err) && validate(self, err);
}

static bool fill_staging(export_attempt *self, error *err)
{
    bool done = claim_staging(self, err) && run_pipeline(self, err);
    for (size_t i = 0; i < self->most_sessions; i++)
        self->sessions[i].in_doubt = false; /* such commits do not touch the target */
    return done;
}

static bool refuse_shared_staging(export_attempt *self, uint64_t count, error *err)
{
    if (self->workers == 0 || count > self->outcome.loaded.rows)
        self->staged = NULL;
    error_set(err, "the staging table %s holds %" PRIu64 " rows, but %" PRIu64 " were loaded",
              self->plan.staging.sql_name, count, self->outcome.loaded.rows);
    return error_hint(err, "each export that runs at the same time needs its own staging table");
}

static bool load_through_staging(export_attempt *self, error *err)
{
    const export_plan *plan = &self->plan;
    export_session *session = self->sessions;
    uint64_t count;
    if (!fill_staging(self, err) || !session_begin(session, plan, false, err) ||
        !session_count_rows(session, &plan->staging, &count, err))
        return false;
    if (count != self->outcome.loaded.rows)
        return refuse_shared_staging(self, count, err);
    if (!count_before(self, err) || !session_move_staged(session, plan, err) ||
        !empty_staging(self, err))
        return false;
    /* Another export's rows may have come since the count, and been moved with these. */
    if (session->db->affected_rows > (int64_t)count)
        return refuse_shared_staging(self, (uint64_t)session->db->affected_rows, err);
    return commit_all(self, err);
}

static bool open_rejects(export_attempt *self, error *err)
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

static bool load(export_attempt *self, error *err)
{
    export_plan *plan = &self->plan;
    if (!session_connect_patiently(self->sessions, &self->login, plan->run->job, err) ||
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
static bool can_search(const export_attempt *self)
{
    const export_plan *plan = &self->plan;
    return export_can_reread(plan) && plan->mode != EXPORT_CALL && plan->table.transactional &&
           self->outcome.committed.rows == 0 &&
           (!export_updates(plan) || merge_has_index(&plan->merge));
}

static void trace_refusal(export_attempt *self, error *refusal)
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

static void close_sessions(export_attempt *self)
{
    for (size_t i = 0; i < self->most_sessions; i++)
        session_close(&self->sessions[i]);
}

/* A task of its own, so that a signal can end whatever statement is waiting. */
static bool perform(void *shared, size_t index, const task_group *group, error *err)
{
    (void)index, (void)group;
    export_attempt *self = shared;
    self->finished = load(self, err);
    close_sessions(self);
    if (!self->finished && !self->plan.run->job->cancelled)
        trace_refusal(self, err);
    close_sessions(self);
    return self->finished;
}

static void interrupt(void *shared)
{
    export_attempt *self = shared;
    for (size_t i = 0; i < self->most_sessions; i++)
        session_cancel(&self->sessions[i]);
}

bool attempt_run(export_attempt *self, error *err)
{
    self->outcome.loaded = self->outcome.committed;
    engine_run(self->plan.run->job, &(task_plan){1, perform, interrupt, self}, err);
    return self->finished;
}

bool attempt_is_in_doubt(const export_attempt *self)
{
    for (size_t i = 0; i < self->most_sessions; i++) {
        if (self->sessions[i].in_doubt)
            return true;
    }
    return false;
}

bool attempt_is_at_risk(const export_attempt *self)
{
    for (size_t i = 0; i < self->most_sessions; i++) {
        if (self->sessions[i].at_risk)
            return true;
    }
    return false;
}

void attempt_clean_staging(export_attempt *self)
{
    const context *job = self->plan.run->job;
    context undisturbed = context_for_tidying(job);
    error failure;
    if (!session_connect(self->sessions, &self->login, &undisturbed, &failure) ||
        !db_query(self->sessions->db, NULL, &failure, "DELETE FROM %s", self->staged))
        log_warning(job,
                    "the staging table %s may hold rows, which --clear-staging-table deletes: %s",
                    self->staged, failure.message);
    session_close(self->sessions);
}
