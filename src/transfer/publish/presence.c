#include "transfer/publish/presence.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/random.h"
#include "base/stream.h"

#define MACHINE_DIGITS 16

/* Returns a socket that never listens, or -1 and errno. */
static int hold_name(const char *id)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path + 1, sizeof address.sun_path - 1, "ladle-%.40s", id);
    int descriptor = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
    if (descriptor < 0 || bind(descriptor, (struct sockaddr *)&address, size) == 0)
        return descriptor;
    int problem = errno;
    close(descriptor);
    errno = problem;
    return -1;
}

/* The same for all processes that share abstract names: one boot, one network namespace. */
static uint64_t machine_number(uint64_t unknown)
{
    buffer facts = {0};
    error ignored;
    struct stat network;
    struct utsname host;
    bool known = read_local_file("/proc/sys/kernel/random/boot_id", 100, &facts, &ignored) &&
                 stat("/proc/self/ns/net", &network) == 0 && uname(&host) == 0;
    if (known)
        buffer_format(&facts, "%ju %s", (uintmax_t)network.st_ino, host.nodename);
    uint64_t number = known && !facts.failed ? XXH3_64bits(facts.data, facts.length) : unknown;
    buffer_free(&facts);
    return number;
}

bool presence_open(presence *self, error *err)
{
    uint64_t random[2];
    if (!random_fill(random, sizeof random, err))
        return false;
    const char *layout = "%016" PRIx64 "-%016" PRIx64;
    snprintf(self->id, sizeof self->id, layout, machine_number(random[0]), random[1]);
    self->descriptor = hold_name(self->id);
    if (self->descriptor < 0) /* then everyone must take us for a run on another machine */
        snprintf(self->id, sizeof self->id, layout, random[0], random[1]);
    return true;
}

run_state presence_of(const presence *self, const char *id)
{
    if (strncmp(self->id, id, MACHINE_DIGITS) != 0)
        return RUN_ELSEWHERE;
    int descriptor = hold_name(id);
    if (descriptor < 0)
        return errno == EADDRINUSE ? RUN_ALIVE : RUN_ELSEWHERE;
    close(descriptor);
    return RUN_DEAD;
}

void presence_close(presence *self)
{
    if (self->id[0] != '\0' && self->descriptor >= 0)
        close(self->descriptor);
    *self = (presence){0};
}
