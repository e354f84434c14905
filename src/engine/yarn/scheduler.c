#include "engine/yarn/scheduler.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "base/context.h"
#include "engine/yarn/secrets.h"

#define POLL_MILLISECONDS 20
#define READ_BYTES 4096
#define LONGEST_LINE 65536

bool scheduler_start(scheduler *self, const text_list *command, const text_list *variables,
                     slice secrets, error *err)
{
    int ends[2], sealed = -1;
    self->printed = -1;
    if (pipe2(ends, O_CLOEXEC) != 0)
        return error_errno(err, errno, "cannot make a pipe");
    self->printed = ends[0];
    bool done =
        secrets_seal(secrets, &sealed, err) &&
        child_start(&self->program, command, variables, (int[]){-1, ends[1], ends[1], sealed}, err);
    close(ends[1]);
    if (sealed >= 0)
        close(sealed);
    return done;
}

static bool pass_lines(scheduler *self, bool is_last, error *err)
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
static bool drain(scheduler *self, error *err)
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

bool scheduler_listen(scheduler *self, double seconds, error *err)
{
    bool done = true, has_ended = false;
    for (double end = clock_seconds() + seconds; done && !has_ended && clock_seconds() < end;) {
        (void)poll(&(struct pollfd){self->printed, POLLIN, 0}, 1, POLL_MILLISECONDS);
        has_ended = child_await(&self->program, 0);
        done = drain(self, err);
    }
    return done;
}

void scheduler_end(scheduler *self)
{
    error ignored;
    child_end(&self->program);
    (void)drain(self, &ignored);
    if (self->printed >= 0)
        close(self->printed);
    buffer_free(&self->pending);
}
