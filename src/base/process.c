#include "base/process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/context.h"

#define POLL_MILLISECONDS 10

/* Returns an errno. */
static int spawn(const process_request *request, posix_spawn_file_actions_t *actions,
                 posix_spawnattr_t *attributes, pid_t *pid)
{
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    short flags = POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK;
    int failure = posix_spawnattr_setsigmask(attributes, &none) |
                  posix_spawnattr_setsigdefault(attributes, &all) |
                  posix_spawnattr_setflags(
                      attributes, (short)(flags | (request->own_session ? POSIX_SPAWN_SETSID : 0)));
    for (int i = 0; failure == 0 && i < PROCESS_STREAM_COUNT; i++)
        failure = request->streams[i] < 0
                      ? posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0)
                      : posix_spawn_file_actions_adddup2(actions, request->streams[i], i);
    if (failure != 0)
        return failure;
    return posix_spawnp(
        pid, request->command[0], actions, attributes, (char *const *)request->command,
        request->environment != NULL ? (char *const *)request->environment : environ);
}

bool process_start(const process_request *request, pid_t *pid, error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    if (posix_spawnattr_init(&attributes) != 0 || posix_spawn_file_actions_init(&actions) != 0)
        return error_memory(err);
    int failure = spawn(request, &actions, &attributes, pid);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return failure == 0 ||
           error_set(err, "cannot run %s: %s", request->command[0], strerror(failure));
}

bool process_await(pid_t pid, double seconds, int *status)
{
    *status = -1; /* if someone else has waited for it */
    for (double end = clock_seconds() + seconds; waitpid(pid, status, WNOHANG) == 0;) {
        if (clock_seconds() >= end)
            return false;
        (void)poll(NULL, 0, POLL_MILLISECONDS);
    }
    return true;
}

void process_end(pid_t pid, double seconds)
{
    int status;
    if (kill(pid, SIGTERM) == 0 && !process_await(abs(pid), seconds, &status) &&
        kill(pid, SIGKILL) == 0)
        (void)process_await(abs(pid), seconds, &status);
}
