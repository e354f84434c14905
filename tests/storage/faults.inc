/* Preloaded into the program by the tests. What it does to calls on part files is in FAULT:
 * "write", "fsync" or "close" fail; "wait" makes fsync create the file GATE and wait until it has
 * gone, as syncfs does too. With OTHER_HOST set, the machine has that name; with CLOCK_ERROR, its
 * clock is that many seconds ahead. With KILL_AT, it dies before it sends that one of its requests
 * to change HDFS, which it counts over all threads and notes on standard output. With
 * AUTHORITIES, that folder stands for the system's folder of certificates. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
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

static void wait_at_gate(void)
{
    const char *gate = getenv("GATE");
    if (gate == NULL)
        return;
    syscall(SYS_close, open(gate, O_CREAT | O_WRONLY, 0600));
    while (access(gate, F_OK) == 0)
        usleep(2000);
}

/* A real one would wait for all that the other tests have written. */
int syncfs(int descriptor)
{
    wait_at_gate();
    return (int)syscall(SYS_fsync, descriptor);
}

int fsync(int descriptor)
{
    if (strikes("wait", descriptor))
        wait_at_gate();
    return strikes("fsync", descriptor) ? fail_with(EIO) : (int)syscall(SYS_fsync, descriptor);
}

int close(int descriptor)
{
    bool fails = strikes("close", descriptor);
    int result = (int)syscall(SYS_close, descriptor);
    return fails ? fail_with(EDQUOT) : result;
}

ssize_t send(int descriptor, const void *bytes, size_t length, int flags)
{
    static const char *const changes[] = {"mkdirs",    "create",    "addBlock",  "complete", "rename",
                                          "delete",    "op=MKDIRS", "op=RENAME", "op=DELETE"};
    static atomic_int count;
    const char *last = getenv("KILL_AT");
    for (size_t i = 0; last != NULL && i < sizeof changes / sizeof *changes; i++) {
        if (memmem(bytes, length, changes[i], strlen(changes[i])) == NULL)
            continue;
        if (++count == atoi(last))
            kill(getpid(), SIGKILL);
        dprintf(STDOUT_FILENO, "%s\n", changes[i]);
        break;
    }
    return syscall(SYS_sendto, descriptor, bytes, length, flags, NULL, 0);
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    const char *seconds = getenv("CLOCK_ERROR");
    if (clock == CLOCK_REALTIME && seconds != NULL)
        now->tv_sec += atol(seconds);
    return result;
}

int uname(struct utsname *facts)
{
    int result = (int)syscall(SYS_uname, facts);
    const char *name = getenv("OTHER_HOST");
    if (name != NULL)
        snprintf(facts->nodename, sizeof facts->nodename, "%s", name);
    return result;
}

static const char *divert(const char *path, char diverted[PATH_MAX])
{
    static const char usual[] = "/etc/ssl/certs";
    const char *folder = getenv("AUTHORITIES");
    if (folder == NULL || strncmp(path, usual, strlen(usual)) != 0)
        return path;
    snprintf(diverted, PATH_MAX, "%s%s", folder, path + strlen(usual));
    return diverted;
}

int stat(const char *path, struct stat *facts)
{
    return fstatat(AT_FDCWD, divert(path, (char[PATH_MAX]){0}), facts, 0);
}

int lstat(const char *path, struct stat *facts)
{
    return fstatat(AT_FDCWD, divert(path, (char[PATH_MAX]){0}), facts, AT_SYMLINK_NOFOLLOW);
}

FILE *fopen(const char *path, const char *mode)
{
    FILE *(*real)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return real(divert(path, (char[PATH_MAX]){0}), mode);
}

FILE *fopen64(const char *path, const char *mode)
{
    return fopen(path, mode);
}
