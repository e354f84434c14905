/* Starts workers on other machines, through a scheduler's own command, and waits for them. */
#pragma once

#include "fs/fs.h"

#define PLAN_NAME "plan.json"

typedef struct {
    const context *job;
    const location *place; /* keeps what outlasts the run */
    const char *folder;    /* the run's own, on the same file system; it holds the plan */
    size_t count;
    const char *name;
    const char *mapred_home; /* or NULL */
    text_list file_systems;  /* the URLs of others that workers use */
    text_list properties;    /* for the job, as name=value */
    slice secrets;
    /* Called now and then while workers run; false ends them. Tells whether all have a result. */
    bool (*watch)(void *owner, bool *is_complete, error *err);
    /* Called before workers are ended. */
    void (*fence)(void *owner);
    void *owner;
} launch_request;

/* As a Hadoop Streaming job. */
bool launch_on_yarn(const launch_request *request, error *err);

/* By the shell command in the property ladle.engine.command. */
bool launch_by_command(const launch_request *request, error *err);

/* The URL of a path on the location's file system, with a scheme even if that is the local one. */
const char *launch_url(const location *place, const char *path, arena *memory, error *err);
