/* The state behind a ladle_job. */
#pragma once

#include <pthread.h>

#include "ladle.h"
#include "tools/tool.h"
#include "transfer/hooks.h"

struct ladle_job {
    output results; /* first, so that its functions find the job */
    text_list arguments;
    arena memory;
    ladle_listener listener;
    pthread_mutex_t lock; /* over calls of the listener, and `running` */
    pthread_cond_t ended;
    bool used, running;
    double started;

    context context;
    options options;
    progress progress;
    run run;
    const tool *tool;

    ladle_hooks hooks;
    /* In place of the tool's own work. */
    bool (*perform)(ladle_job *job, error *err);

    const char *error_text;
    char *summary;
};
