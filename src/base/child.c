#include "base/child.h"

#include <errno.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_SECONDS 3.0

/* The items of both, and then NULL. */
static const char **join(const text_list *first, const text_list *second, arena *memory, error *err)
{
    const char **all = arena_array(memory, first->count + second->count + 1, sizeof *all, err);
    for (size_t i = 0; all != NULL && i < first->count + second->count; i++)
        all[i] = i < first->count ? first->items[i] : second->items[i - first->count];
    return all;
}

bool guard_set(guard *self, const text_list *command, error *err)
{
    const char *shell[] = {"/bin/sh", "-c", "read -r dismissed || \"$@\"", "sh"};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_errno(err, errno, "cannot make a pair of sockets");
    arena memory = {0};
    const char **words = join(&(text_list){shell, COUNT_OF(shell)}, command, &memory, err);
    process_request request = {words, NULL, {ends[0], -1, -1, -1}, .own_session = true};
    bool done = words != NULL && process_start(&request, &self->pid, err);
    arena_free(&memory);
    close(ends[0]);
    self->trigger = ends[1];
    if (!done)
        close(ends[1]);
    return done;
}

void guard_fire(guard *self)
{
    int status;
    if (self->pid == 0)
        return;
    close(self->trigger);
    (void)process_await(self->pid, PATIENCE_SECONDS, &status);
    *self = (guard){0};
}

void guard_dismiss(guard *self)
{
    if (self->pid != 0)
        (void)send(self->trigger, "\n", 1, MSG_NOSIGNAL);
    guard_fire(self);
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

bool child_start(child *self, const text_list *command, const text_list *variables,
                 const int streams[PROCESS_STREAM_COUNT], error *err)
{
    arena memory = {0};
    text_list kept = {0};
    process_request request = {join(command, &kept, &memory, err), .own_session = true};
    memcpy(request.streams, streams, sizeof request.streams);
    bool done = request.command != NULL && inherit(variables, &kept, &memory, err) &&
                (request.environment = join(variables, &kept, &memory, err)) != NULL &&
                process_start(&request, &self->pid, err) && guard_group(self, err);
    arena_free(&memory);
    return done;
}

bool child_await(child *self, double seconds)
{
    int status;
    if (self->pid != 0 && process_await(self->pid, seconds, &status)) {
        self->pid = 0;
        self->succeeded = status == 0;
    }
    return self->pid == 0;
}

void child_end(child *self)
{
    if (self->pid != 0)
        process_end(-self->pid, PATIENCE_SECONDS);
    self->pid = 0;
    guard_dismiss(&self->ender);
}
