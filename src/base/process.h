/* Other programs, as child processes. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

#define PROCESS_STREAM_COUNT 4

typedef struct {
    const char *const *command;        /* up to a NULL; the first word is sought on PATH */
    const char *const *environment;    /* up to a NULL; NULL for this process's */
    int streams[PROCESS_STREAM_COUNT]; /* its descriptors 0 to 3; -1 for /dev/null */
    bool own_session;                  /* so that the terminal's signals pass it by */
} process_request;

/* The child starts with no signal blocked or ignored. */
bool process_start(const process_request *request, pid_t *pid, error *err);

/* Whether the child ended within that time; it is then gone, and *status is as from waitpid. */
bool process_await(pid_t pid, double seconds, int *status);

/* Asks the child, or with a negative `pid` its group, to end; kills it after `seconds`. */
void process_end(pid_t pid, double seconds);
