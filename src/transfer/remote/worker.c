#include "transfer/remote/worker.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "base/random.h"
#include "batch/utf8.h"
#include "engine/engine.h"
#include "engine/yarn/secrets.h"
#include "transfer/remote/job.h"
#include "transfer/remote/json.h"
#include "transfer/remote/plan.h"

#define BEAT_SECONDS 3.0
#define NAP_SECONDS 0.02
#define NAME_ROOM 96

typedef struct {
    remote_worker worker;
    bool (*work)(remote_worker *self, error *err);
    char beat[NAME_ROOM]; /* the name that its progress file has now */
    atomic_bool has_ended;
} attempt;

static bool rename_here(const remote_worker *self, const char *from, const char *to, error *err)
{
    arena memory = {0};
    file_system *fs = self->folder.fs;
    const char *old = path_join(&memory, self->folder.path, from, err);
    const char *new = path_join(&memory, self->folder.path, to, err);
    bool done = old != NULL && new != NULL && fs->driver->rename(fs, old, new, err);
    arena_free(&memory);
    return done;
}

/* The record appears whole, and only if there is none of that name. */
static bool leave_record(remote_worker *self, const char *name, const json_t *record, error *err)
{
    char draft[NAME_ROOM + 32];
    (void)snprintf(draft, sizeof draft, "draft%" PRIu64 "%s", self->attempt, name);
    return remote_put_json(self->folder.fs, path_join(&self->memory, self->folder.path, draft, err),
                           record, err) &&
           rename_here(self, draft, name, err);
}

static void name_beat(const remote_worker *self, char name[NAME_ROOM])
{
    const progress *counts = self->run.progress;
    (void)snprintf(name, NAME_ROOM, "beat-%zu-%" PRIu64 "-%" PRIu64 "-%" PRIu64 "-%.0f",
                   self->index, (uint64_t)counts->rows, (uint64_t)counts->bytes, self->attempt,
                   clock_seconds());
}

static bool explain_end(error *err)
{
    return err->kind == ERROR_NOT_FOUND && error_set(err, "the coordinator has ended this run");
}

/* Hadoop takes a task's output for a sign of life. */
static bool keep_beating(attempt *self, const task_group *group, error *err)
{
    const run *this_run = &self->worker.run;
    for (double next = clock_seconds() + BEAT_SECONDS; !self->has_ended;) {
        if (!task_continues(group, err) || !context_sleep(this_run->job, NAP_SECONDS, err))
            return false;
        if (clock_seconds() < next)
            continue;
        char name[NAME_ROOM];
        name_beat(&self->worker, name);
        if (!rename_here(&self->worker, self->beat, name, err))
            return explain_end(err);
        memcpy(self->beat, name, sizeof name);
        next = clock_seconds() + BEAT_SECONDS;
        if (!run_print(this_run, err, "%" PRIu64 " rows\n", (uint64_t)this_run->progress->rows))
            return false;
    }
    return true;
}

static bool perform(void *shared, size_t index, const task_group *group, error *err)
{
    attempt *self = shared;
    if (index == 1)
        return keep_beating(self, group, err);
    bool done = self->work(&self->worker, err);
    self->has_ended = true;
    return done;
}

static void interrupt(void *shared)
{
    attempt *self = shared;
    if (!self->has_ended)
        self->worker.run.job->cancelled = true;
}

static json_t *repaired(const char *text)
{
    buffer valid = {0};
    error ignored;
    utf8_repair(slice_of(text), &valid);
    json_t *packed = json_string(buffer_text(&valid, &ignored));
    buffer_free(&valid);
    return packed;
}

static void report_failure(remote_worker *self, const error *failure)
{
    char name[NAME_ROOM], host[256] = "";
    (void)gethostname(host, sizeof host - 1);
    (void)snprintf(name, sizeof name, "failed-%zu-%" PRIu64, self->index, self->attempt);
    json_t *record = json_pack("{s:o, s:o, s:o, s:b, s:b}", "message", repaired(failure->message),
                               "hint", repaired(failure->hint), "host", repaired(host), "final",
                               self->is_hopeless, "passing", failure->kind == ERROR_PASSING);
    error err;
    if (!self->run.job->cancelled && !leave_record(self, name, record, &err))
        log_warning(self->run.job, "cannot tell the coordinator: %s", err.message);
    json_decref(record);
}

static bool work_and_report(attempt *self, error *err)
{
    remote_worker *worker = &self->worker;
    file_system *fs = worker->folder.fs;
    const progress *counts = worker->run.progress;
    char name[NAME_ROOM];
    (void)snprintf(name, sizeof name, "done-%zu", worker->index);
    name_beat(worker, self->beat);
    const char *result = path_join(&worker->memory, worker->folder.path, name, err);
    const char *beat = path_join(&worker->memory, worker->folder.path, self->beat, err);
    bool is_done = false;
    if (result == NULL || beat == NULL || !fs_exists(fs, result, NULL, &is_done, err) ||
        !fs_put(fs, beat, slice_of(""), err))
        return explain_end(err);
    if (!is_done) {
        if (!engine_run(worker->run.job, &(task_plan){2, perform, interrupt, self}, err))
            return false;
        pack_set(&worker->result, "rows", json_integer((json_int_t)counts->rows));
        pack_set(&worker->result, "bytes", json_integer((json_int_t)counts->bytes));
        if (leave_record(worker, name, worker->result, err))
            return true;
        if (err->kind != ERROR_EXISTS)
            return explain_end(err);
    }
    log_info(worker->run.job, "Another attempt finished first; nothing of this one counts.");
    return true;
}

static bool follow_plan(attempt *self, const json_t *plan, const json_t *secrets, error *err)
{
    remote_worker *worker = &self->worker;
    const char *tool = packed_text(plan, "tool");
    worker->count = (size_t)packed_number(plan, "workers");
    worker->task = json_object_get(plan, "task");
    self->work = strcmp(tool, "import") == 0   ? remote_import_work
                 : strcmp(tool, "export") == 0 ? remote_export_work
                                               : NULL;
    if (self->work == NULL)
        return plan_is_damaged(err, "tool");
    if (worker->index >= worker->count)
        return error_set(err, "the plan is for %zu workers, so none has the index %zu",
                         worker->count, worker->index);
    /* The folder is opened even so, to tell the coordinator. */
    error later;
    bool unpacked = plan_unpack_run(plan, secrets, &worker->run, err);
    error *next = unpacked ? err : &later;
    if (!random_fill(&worker->attempt, sizeof worker->attempt, next) ||
        !location_open(worker->run.job, packed_text(plan, "folder"), &worker->folder, next))
        return false;
    worker->attempt >>= 2;
    if (unpacked && work_and_report(self, err))
        return true;
    report_failure(worker, err);
    return false;
}

static bool read_inputs(const run *this_run, const char *plan_name, json_t **plan, json_t **secrets,
                        error *err)
{
    buffer text = {0}, sealed = {0};
    bool done = (strstr(plan_name, "://") != NULL
                     ? fs_read_file(this_run->job, plan_name, REMOTE_FILE_LIMIT, &text, err)
                     : read_local_file(plan_name, REMOTE_FILE_LIMIT, &text, err)) &&
                (*plan = remote_parse_json(buffer_slice(&text), plan_name, err)) != NULL &&
                plan_check_version(*plan, err) && secrets_receive(&sealed, err) &&
                (*secrets = remote_parse_json(buffer_slice(&sealed), "the secret", err)) != NULL;
    buffer_free(&text);
    secrets_forget(&sealed);
    return done;
}

bool remote_work(const run *this_run, const char *plan_name, size_t index, error *err)
{
    options given = {0};
    attempt self = {.worker = {.run = *this_run, .index = index, .result = json_object()}};
    self.worker.run.options = &given;
    json_t *plan = NULL, *secrets = NULL;
    bool done = read_inputs(this_run, plan_name, &plan, &secrets, err);
    /* The node's own settings must not change a result. */
    context *job = this_run->job;
    config *of_node = job->config;
    job->config = done ? config_new(err) : NULL;
    done = job->config != NULL && follow_plan(&self, plan, secrets, err);
    location_close(&self.worker.folder);
    config_free(job->config);
    job->config = of_node;
    json_decref(self.worker.result);
    json_decref(plan);
    json_decref(secrets);
    arena_free(&self.worker.memory);
    options_free(&given);
    return done;
}
