/* Runs a command line through libladle with a transform that changes nothing. */
#include <stdio.h>

#include "ladle.h"

static bool pass(void *state, ladle_rows *rows)
{
    (void)state;
    return ladle_row_count(rows) > 0;
}

int main(int count, char **arguments)
{
    ladle_job *job = ladle_job_new(count, (const char *const *)arguments);
    if (job == NULL)
        return 1;
    ladle_job_transform(job, pass, NULL);
    bool done = ladle_job_run(job);
    if (!done)
        fprintf(stderr, "%s\n", ladle_job_error(job));
    ladle_job_free(job);
    return !done;
}
