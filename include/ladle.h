/* libladle: runs what the ladle program runs. It never exits, prints or installs a signal handler,
 * and jobs share nothing, so several may run at once. docs/library.md has examples. */
#ifndef LADLE_H
#define LADLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define LADLE_API __attribute__((visibility("default")))

typedef struct ladle_job ladle_job;

/* Takes a command line, the program's name first, and keeps a copy. The name "sqoop" makes
 * --types sqoop the default, and one such as "sqoop-import" names the tool. NULL only if memory
 * runs out; a wrong command line fails when it runs. */
LADLE_API ladle_job *ladle_job_new(int count, const char *const *arguments);

/* Takes NULL. */
LADLE_API void ladle_job_free(ladle_job *job);

/* Runs the job, once, and returns whether it succeeded. */
LADLE_API bool ladle_job_run(ladle_job *job);

/* Makes the run fail soon, leaving its target as it was. Safe in any thread and in a signal
 * handler. */
LADLE_API void ladle_job_cancel(ladle_job *job);

/* After a failed run: what happened, what state things are in and what to do, a line each.
 * Otherwise NULL. The job owns the text, here and below. */
LADLE_API const char *ladle_job_error(const ladle_job *job);

/* After a run: the JSON object that --report writes. */
LADLE_API const char *ladle_job_summary(const ladle_job *job);

typedef enum { LADLE_DETAIL, LADLE_INFO, LADLE_WARNING } ladle_level;

/* A total of 0 is unknown; the others are estimates. */
typedef struct {
    uint64_t rows, total_rows;
    uint64_t bytes, total_bytes;
    double seconds;
} ladle_progress;

/* Any may be NULL. They are called from the job's threads, but never two at once. */
typedef struct {
    void *state;
    /* A line of what the program writes to standard error. */
    void (*log)(void *state, ladle_level level, const char *line);
    /* About five times a second. */
    void (*progress)(void *state, const ladle_progress *so_far);
    /* What the program writes to standard output. Returning false fails the run. */
    bool (*output)(void *state, const char *bytes, size_t length);
    /* For -P: fills in a C string of less than `size` bytes, or returns false. */
    bool (*password)(void *state, const char *prompt, char *password, size_t size);
} ladle_listener;

LADLE_API void ladle_job_listen(ladle_job *job, const ladle_listener *listener);

#ifdef __cplusplus
}
#endif

#endif
