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

/* The same for the arguments of main, in a program that stands in for ladle; call it before any
 * thread starts. It overwrites those that may hold a secret, for the process list, and in a bundle
 * points the environment at the bundle's data. */
LADLE_API ladle_job *ladle_job_for_main(int count, char **arguments);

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

/* Transforms, for import and export. */

/* Some rows, valid during one call of a transform. */
typedef struct ladle_rows ladle_rows;

/* Has `transform` see all rows on their way, some thousand at a time. Several threads may call it
 * at once. Returning false fails the run. */
LADLE_API void ladle_job_transform(ladle_job *job, bool (*transform)(void *state, ladle_rows *rows),
                                   void *state);

/* Adds a column for the transform to fill; it starts as NULL. The types are boolean, int, bigint,
 * float, double, decimal(P,S), date, time, timestamp, string and binary. In an export, it is a
 * column of the table that the input lacks, and has the table's type. */
LADLE_API void ladle_job_add_column(ladle_job *job, const char *name, const char *type);

LADLE_API size_t ladle_row_count(const ladle_rows *rows);
LADLE_API size_t ladle_column_count(const ladle_rows *rows);
LADLE_API const char *ladle_column_name(ladle_rows *rows, size_t column);

/* None of the following needs a check. A column or row that is not there, or a value that does not
 * convert exactly, fails the run when the transform returns. */
LADLE_API size_t ladle_column(ladle_rows *rows, const char *name);

/* These give the value as it came, whatever was set since; for NULL, 0 or a null pointer. */
LADLE_API bool ladle_is_null(ladle_rows *rows, size_t row, size_t column);
LADLE_API int64_t ladle_get_integer(ladle_rows *rows, size_t row, size_t column);
LADLE_API double ladle_get_double(ladle_rows *rows, size_t row, size_t column); /* the nearest */

/* A string's or binary value's bytes, or any other value as text files spell it, followed by a NUL.
 * Valid until the next call for this column. `length` may be NULL. */
LADLE_API const char *ladle_get_text(ladle_rows *rows, size_t row, size_t column, size_t *length);

LADLE_API void ladle_set_null(ladle_rows *rows, size_t row, size_t column);
LADLE_API void ladle_set_integer(ladle_rows *rows, size_t row, size_t column, int64_t value);
LADLE_API void ladle_set_double(ladle_rows *rows, size_t row, size_t column, double value);
LADLE_API void ladle_set_text(ladle_rows *rows, size_t row, size_t column, const char *text,
                              size_t length);

/* Leaves the row out of the result. The other rows keep their numbers during this call. */
LADLE_API void ladle_drop_row(ladle_rows *rows, size_t row);

/* Says why the run fails. Returns false. */
LADLE_API bool ladle_fail(ladle_rows *rows, const char *message);

/* Apache Arrow's C stream interface, in place of the side that the command line leaves out. */

struct ArrowArrayStream;

/* Starts the job, and gives the rows of `import --connect ...` with no target, or those of
 * `export --export-dir ...` with no database. A later failure comes through the stream. Releasing
 * the stream cancels the job; the two may be released in either order. */
LADLE_API bool ladle_job_read(ladle_job *job, struct ArrowArrayStream *stream);

/* Runs `import --target-dir ...` with no database, or `export --connect ...` with no files, on the
 * stream's rows. Releases the stream. */
LADLE_API bool ladle_job_write(ladle_job *job, struct ArrowArrayStream *stream);

#ifdef __cplusplus
}
#endif

#endif
