/* One attempt at one worker's share of a plan. remote/job.h tells what it leaves where. */
#pragma once

#include "fs/fs.h"
#include "transfer/run.h"

typedef struct {
    run run; /* as the coordinator had it */
    size_t index, count;
    uint64_t attempt; /* random */
    location folder;
    const json_t *task;
    json_t *result;   /* an object, for the tool to fill */
    bool is_hopeless; /* whether another attempt would fail too */
    arena memory;     /* for the tool's thread */
} remote_worker;

/* The tool `worker`. It sets this process's environment. `plan_name` is a local path or a URL. */
bool remote_work(const run *this_run, const char *plan_name, size_t index, error *err);

bool remote_import_work(remote_worker *self, error *err);
bool remote_export_work(remote_worker *self, error *err);
