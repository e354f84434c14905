#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/console.h"

/* How long a cancelled job may take to tidy up. Ending it then is safe, as kill -9 is. */
#define PATIENCE_SECONDS 60

/* A signal handler has no other way to find it. */
static ladle_job *_Atomic running_job;

static void cancel_job(int number)
{
    (void)number;
    ladle_job *job = running_job;
    if (job != NULL)
        ladle_job_cancel(job);
    alarm(PATIENCE_SECONDS);
}

static void do_nothing(int number)
{
    (void)number;
}

/* The first signal cancels the job; a second one, or a job that does not end, ends the process. */
static void handle_signals(void)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction cancel = {.sa_handler = cancel_job, .sa_flags = SA_RESTART | SA_RESETHAND};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        struct sigaction before; /* one that nohup ignores stays ignored */
        if (sigaction(endings[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(endings[i], &cancel, NULL);
    }
    /* The calls that cause these then fail. Child programs would inherit SIG_IGN. */
    signal(SIGPIPE, do_nothing);
    signal(SIGXFSZ, do_nothing);
}

int main(int count, char **arguments)
{
    console terminal;
    ladle_listener listener = console_listener(&terminal);
    ladle_job *job = ladle_job_for_main(count, arguments);
    if (job == NULL) {
        console_print_error(&terminal, "out of memory");
        return EXIT_FAILURE;
    }
    running_job = job;
    handle_signals();
    ladle_job_listen(job, &listener);
    bool done = ladle_job_run(job);
    console_clear_bar(&terminal);
    if (!done)
        console_print_error(&terminal, ladle_job_error(job));
    running_job = NULL;
    ladle_job_free(job);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
