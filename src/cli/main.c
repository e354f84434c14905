#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "cli/console.h"
#include "engine/yarn/bundle.h"
#include "options/options.h"

/* How long a cancelled job may take to tidy up. Ending it then is safe, as kill -9 is. */
#define PATIENCE_SECONDS 10

typedef struct {
    sigset_t signals;
    ladle_job *job;
} signal_watch;

/* The first signal cancels the job; a second one, or a job that does not end, ends the process. */
static void *watch_signals(void *state)
{
    signal_watch *watch = state;
    int number = SIGTERM;
    sigwait(&watch->signals, &number);
    ladle_job_cancel(watch->job);
    sigtimedwait(&watch->signals, NULL, &(struct timespec){.tv_sec = PATIENCE_SECONDS});
    pthread_sigmask(SIG_UNBLOCK, &watch->signals, NULL);
    raise(number);
    return NULL;
}

static bool start_watch(signal_watch *watch, pthread_t *thread)
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    sigemptyset(&watch->signals);
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action; /* one that nohup ignores stays ignored */
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watch->signals, endings[i]);
    }
    /* These come back as errors of the call that caused them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return pthread_sigmask(SIG_BLOCK, &watch->signals, NULL) == 0 &&
           pthread_create(thread, NULL, watch_signals, watch) == 0;
}

int main(int count, char **arguments)
{
    bundle_enter();
    console terminal;
    ladle_listener listener = console_listener(&terminal);
    signal_watch watch = {.job = ladle_job_new(count, (const char *const *)arguments)};
    options_wipe_secrets(arguments, (size_t)count);
    pthread_t watcher;
    if (watch.job == NULL || !start_watch(&watch, &watcher)) {
        console_print_error(&terminal, "out of memory");
        return EXIT_FAILURE;
    }
    ladle_job_listen(watch.job, &listener);
    bool done = ladle_job_run(watch.job);
    console_clear_bar(&terminal);
    if (!done)
        console_print_error(&terminal, ladle_job_error(watch.job));
    pthread_cancel(watcher);
    pthread_join(watcher, NULL);
    ladle_job_free(watch.job);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}
