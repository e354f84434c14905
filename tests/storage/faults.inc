/* Preloaded into the program by the tests. What it does to calls on part files is in FAULT:
 * "write", "fsync" or "close" fail; "wait" makes fsync create the file GATE and wait until it has
 * gone. With OTHER_HOST set, the machine has that name. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

static bool strikes(const char *fault, int descriptor)
{
    const char *wanted = getenv("FAULT");
    char link[64], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return wanted != NULL && strcmp(wanted, fault) == 0 &&
           readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/part-") != NULL;
}

static int fail_with(int problem)
{
    errno = problem;
    return -1;
}

ssize_t write(int descriptor, const void *bytes, size_t length)
{
    if (!strikes("write", descriptor))
        return syscall(SYS_write, descriptor, bytes, length);
    /* As on a full disk: first a short write, then none. */
    return lseek(descriptor, 0, SEEK_CUR) == 0 ? syscall(SYS_write, descriptor, bytes, 1)
                                               : fail_with(ENOSPC);
}

int fsync(int descriptor)
{
    const char *gate = getenv("GATE");
    if (gate != NULL && strikes("wait", descriptor)) {
        syscall(SYS_close, open(gate, O_CREAT | O_WRONLY, 0600));
        while (access(gate, F_OK) == 0)
            usleep(2000);
    }
    return strikes("fsync", descriptor) ? fail_with(EIO) : (int)syscall(SYS_fsync, descriptor);
}

int close(int descriptor)
{
    bool fails = strikes("close", descriptor);
    int result = (int)syscall(SYS_close, descriptor);
    return fails ? fail_with(EDQUOT) : result;
}

int uname(struct utsname *facts)
{
    int result = (int)syscall(SYS_uname, facts);
    const char *name = getenv("OTHER_HOST");
    if (name != NULL)
        snprintf(facts->nodename, sizeof facts->nodename, "%s", name);
    return result;
}
