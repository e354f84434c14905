/* A hand-written DBInputFormat job, without the jar: copies a table of people (id, name, height)
 * to numbered, tab-separated lines. Its mapper leaves out people whose height is unknown, and adds
 * the height in metres.
 *
 *     cc people.c $(pkg-config --cflags --libs ladle) -o people
 *     ./people jdbc:mysql://localhost/shop etl /home/etl/password /user/hadoop/people */
#include <ladle.h>
#include <stdio.h>

static bool map(void *state, ladle_rows *rows)
{
    (void)state;
    size_t height = ladle_column(rows, "height"), metres = ladle_column(rows, "metres");
    for (size_t row = 0; row < ladle_row_count(rows); row++) {
        if (ladle_is_null(rows, row, height))
            ladle_drop_row(rows, row);
        else
            ladle_set_double(rows, row, metres, ladle_get_double(rows, row, height) / 100);
    }
    return true;
}

int main(int count, char **given)
{
    if (count != 5) {
        fputs("usage: people URL USER PASSWORD_FILE TARGET\n", stderr);
        return 1;
    }
    /* clang-format off */
    const char *arguments[] = {
        "ladle", "import", "--connect", given[1], "--username", given[2],
        "--password-file", given[3], "--target-dir", given[4],
        "--query", "select id, name, height from people order by id",
        "--count-query", "select count(1) from people",
        "--row-number", "--fields-terminated-by", "\\t",
    };
    /* clang-format on */
    ladle_job *job = ladle_job_new(sizeof arguments / sizeof *arguments, arguments);
    if (job == NULL)
        return 1;
    ladle_job_add_column(job, "metres", "double");
    ladle_job_transform(job, map, NULL);
    bool done = ladle_job_run(job);
    fprintf(stderr, "%s\n", done ? ladle_job_summary(job) : ladle_job_error(job));
    ladle_job_free(job);
    return !done;
}
