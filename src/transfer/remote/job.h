/* The coordinator's side of a run on other machines. It and its workers meet in a folder of the
 * run's own, where they leave each other files:
 *
 *   plan.json                       what to do
 *   beat-WORKER-ROWS-BYTES-ATTEMPT  renamed as an attempt gets on
 *   failed-WORKER-ATTEMPT           an attempt's error
 *   done-WORKER                     the result of the first attempt to finish
 *
 * Workers create and rename only in that folder, so moving it away stops them all. */
#pragma once

#include "db/db.h"
#include "engine/yarn/launch.h"
#include "transfer/run.h"

#define REMOTE_FILE_LIMIT ((size_t)1 << 30)

/* Whether --engine names another than threads. */
bool remote_is_wanted(const options *given);

/* Refuses what no tool can do with that engine. Opens nothing. */
bool remote_check_options(const run *this_run, error *err);

/* Refuses `what` because of `why`, and names the way out. Returns false. */
bool remote_refuse(const options *given, const char *what, const char *why, error *err);

/* A zeroed one is closed. */
typedef struct {
    const run *run;
    context calm; /* is never cancelled, and makes private files */
    location place;
    const char *folder;
    bool is_fenced;
    text_list file_systems;
    size_t count;
    struct remote_worker_view *workers;
    text_list failures;                 /* those that were read */
    error failure;                      /* the last of them */
    struct remote_worker_view *culprit; /* whose that is, or NULL */
    uint64_t rows, bytes;               /* added to the progress so far */
    arena memory;
} remote_job;

/* Makes the folder. It must not move afterwards; the caller closes it either way. */
bool remote_job_open(remote_job *self, const run *this_run, size_t count, error *err);

/* Notes that workers will use this file, given as a URL or a local path, which they must reach. */
bool remote_job_use(remote_job *self, const char *url, error *err);

/* Runs `task`, which it takes over, on `count` workers. Afterwards no attempt can get anywhere. */
bool remote_job_run(remote_job *self, const db_login *login, const char *tool, const char *subject,
                    json_t *task, error *err);

/* After a run that succeeded. The job owns it. */
const json_t *remote_job_result(const remote_job *self, size_t worker);

void remote_job_close(remote_job *self);

/* Reads the numbers that follow `prefix` in a name, each after a dash. */
bool remote_parse_name(const char *name, const char *prefix, uint64_t *numbers, size_t count);

/* NULL after an error. */
json_t *remote_parse_json(slice text, const char *what, error *err);

bool remote_put_json(file_system *fs, const char *path, const json_t *value, error *err);
