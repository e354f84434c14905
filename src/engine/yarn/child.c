#include "engine/yarn/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/yarn/secrets.h"

#define POLL_MILLISECONDS 20
#define PATIENCE_SECONDS 3.0
#define READ_BYTES 4096
#define LONGEST_LINE 65536
#define STREAM_COUNT 4

/* Its descriptors 0 to 3 are `streams`, where -1 stands for /dev/null. */
static bool spawn(const char *const *command, const char *const *environment,
                  const int streams[STREAM_COUNT], pid_t *pid, error *err)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    if (posix_spawnattr_init(&attributes) != 0 || posix_spawn_file_actions_init(&actions) != 0)
        return error_memory(err);
    int failure = posix_spawnattr_setsigmask(&attributes, &none) |
                  posix_spawnattr_setsigdefault(&attributes, &all) |
                  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
                                                            POSIX_SPAWN_SETSIGMASK);
    for (int i = 0; failure == 0 && i < STREAM_COUNT; i++)
        failure = streams[i] < 0
                      ? posix_spawn_file_actions_addopen(&actions, i, "/dev/null", O_RDWR, 0)
                      : posix_spawn_file_actions_adddup2(&actions, streams[i], i);
    if (failure == 0)
        failure = posix_spawnp(pid, command[0], &actions, &attributes, (char *const *)command,
                               (char *const *)environment);
    (void)posix_spawn_file_actions_destroy(&actions);
    (void)posix_spawnattr_destroy(&attributes);
    return failure == 0 || error_errno(err, failure, "cannot run %s", command[0]);
}

/* The items of both, and then NULL. */
static const char **join(const text_list *first, const text_list *second, arena *memory, error *err)
{
    const char **all = arena_array(memory, first->count + second->count + 1, sizeof *all, err);
    for (size_t i = 0; all != NULL && i < first->count + second->count; i++)
        all[i] = i < first->count ? first->items[i] : second->items[i - first->count];
    return all;
}

/* Whether the process ended within PATIENCE_SECONDS. */
static bool await(pid_t pid, int *status)
{
    for (double end = clock_seconds() + PATIENCE_SECONDS; clock_seconds() < end;) {
        if (waitpid(pid, status, WNOHANG) != 0)
            return true;
        (void)poll(NULL, 0, POLL_MILLISECONDS);
    }
    return false;
}

bool guard_set(guard *self, const text_list *command, error *err)
{
    const char *shell[] = {"/bin/sh", "-c", "read -r dismissed || \"$@\"", "sh"};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, errno, "cannot make a pair of sockets");
    arena memory = {0};
    const char **words = join(&(text_list){shell, COUNT_OF(shell)}, command, &memory, err);
    bool done = words != NULL && spawn(words, (const char *const *)environ,
                                       (int[]){ends[0], -1, -1, -1}, &self->pid, err);
    arena_free(&memory);
    close(ends[0]);
    self->trigger = ends[1];
    if (!done)
        close(ends[1]);
    return done;
}

bool guard_fire(guard *self)
{
    int status = 1;
    if (self->pid == 0)
        return true;
    close(self->trigger);
    bool ended = await(self->pid, &status);
    *self = (guard){0};
    return ended && status == 0;
}

void guard_dismiss(guard *self)
{
    if (self->pid != 0)
        (void)send(self->trigger, "\n", 1, MSG_NOSIGNAL);
    (void)guard_fire(self);
}

/* This process's variables, less those that `set` has. */
static bool inherit(const text_list *set, text_list *kept, arena *memory, error *err)
{
    for (char **each = environ; *each != NULL; each++) {
        size_t i = 0, length = strcspn(*each, "=") + 1;
        while (i < set->count && strncmp(set->items[i], *each, length) != 0)
            i++;
        if (i == set->count && !text_list_add(kept, memory, slice_of(*each), err))
            return false;
    }
    return true;
}

static bool guard_group(child *self, error *err)
{
    char group[24];
    (void)snprintf(group, sizeof group, "-%d", (int)self->pid);
    const char *command[] = {"kill", "-s", "TERM", "--", group};
    return guard_set(&self->ender, &(text_list){command, COUNT_OF(command)}, err);
}

bool child_start(child *self, const text_list *command, const text_list *variables, slice secrets,
                 error *err)
{
    int ends[2], sealed = -1;
    self->printed = -1;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, errno, "cannot make a pipe");
    self->printed = ends[0];
    arena memory = {0};
    text_list kept = {0};
    const char **words = join(command, &kept, &memory, err);
    const char **environment = words != NULL && inherit(variables, &kept, &memory, err)
                                   ? join(variables, &kept, &memory, err)
                                   : NULL;
    bool done = environment != NULL && secrets_seal(secrets, &sealed, err) &&
                spawn(words, environment, (int[]){-1, ends[1], ends[1], sealed}, &self->pid, err) &&
                guard_group(self, err);
    close(ends[1]);
    if (sealed >= 0)
        close(sealed);
    arena_free(&memory);
    return done;
}

static bool pass_lines(child *self, bool is_last, error *err)
{
    buffer *pending = &self->pending;
    if (pending->length > 0 && (is_last || pending->length > LONGEST_LINE))
        buffer_append_byte(pending, '\n');
    bool done = buffer_check(pending, err);
    for (uint8_t *end;
         done && pending->length > 0 && (end = memchr(pending->data, '\n', pending->length));) {
        *end++ = '\0';
        done = self->hear(self->listener, (const char *)pending->data, err);
        pending->length -= (size_t)(end - pending->data);
        memmove(pending->data, end, pending->length);
    }
    return done;
}

/* Takes what it has printed, without waiting. */
static bool drain(child *self, error *err)
{
    while (self->printed >= 0 && poll(&(struct pollfd){self->printed, POLLIN, 0}, 1, 0) > 0) {
        uint8_t bytes[READ_BYTES];
        ssize_t count = read(self->printed, bytes, sizeof bytes);
        if (count > 0) {
            buffer_append(&self->pending, bytes, (size_t)count);
        } else {
            close(self->printed);
            self->printed = -1;
        }
        if (!pass_lines(self, count <= 0, err))
            return false;
    }
    return true;
}

bool child_listen(child *self, double seconds, error *err)
{
    for (double end = clock_seconds() + seconds; self->pid != 0 && clock_seconds() < end;) {
        int status = 1;
        (void)poll(&(struct pollfd){self->printed, POLLIN, 0}, 1, POLL_MILLISECONDS);
        if (waitpid(self->pid, &status, WNOHANG) != 0) {
            self->pid = 0;
            self->succeeded = status == 0;
        }
        if (!drain(self, err))
            return false;
    }
    return true;
}

void child_end(child *self)
{
    int status;
    error ignored;
    if (self->pid != 0 && kill(-self->pid, SIGTERM) == 0 && !await(self->pid, &status) &&
        kill(-self->pid, SIGKILL) == 0)
        (void)await(self->pid, &status);
    guard_dismiss(&self->ender);
    (void)drain(self, &ignored);
    if (self->printed >= 0)
        close(self->printed);
    buffer_free(&self->pending);
}
