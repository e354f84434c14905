#include "db/odbc/blocked.h"

#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LINE_BYTES 256
#define MOST_POLLED 8

/* Reads through /proc even our own memory, which the other thread may change or free meanwhile. */
static bool read_proc(const char *path, unsigned long offset, void *into, size_t size)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    bool done = pread(file, into, size, (off_t)offset) > 0;
    close(file);
    return done;
}

static bool is_socket(int descriptor)
{
    struct stat facts;
    return fstat(descriptor, &facts) == 0 && S_ISSOCK(facts.st_mode);
}

static int first_polled(unsigned long address, size_t count)
{
    struct pollfd all[MOST_POLLED] = {0};
    if (count > MOST_POLLED || !read_proc("/proc/self/mem", address, all, count * sizeof *all))
        return -1;
    for (size_t i = 0; i < count; i++) {
        if (is_socket(all[i].fd))
            return all[i].fd;
    }
    return -1;
}

static int first_selected(unsigned long address, size_t count)
{
    fd_set all = {0};
    if (count > FD_SETSIZE || !read_proc("/proc/self/mem", address, &all, (count + 7) / 8))
        return -1;
    for (int i = 0; i < (int)count; i++) {
        if (FD_ISSET(i, &all) && is_socket(i))
            return i;
    }
    return -1;
}

/* The line holds the number of a system call and its arguments, or "running". */
static int descriptor_in(char *line)
{
    unsigned long words[4];
    if (line[0] < '0' || line[0] > '9')
        return -1;
    for (size_t i = 0; i < 4; i++)
        words[i] = strtoul(line, &line, 0);
    switch (words[0]) {
    case SYS_read:
    case SYS_readv:
    case SYS_recvfrom:
    case SYS_recvmsg:
    case SYS_write:
    case SYS_writev:
    case SYS_sendto:
    case SYS_sendmsg:
    case SYS_connect:
        return (int)words[1];
#ifdef SYS_poll
    case SYS_poll:
#endif
    case SYS_ppoll:
        return first_polled(words[1], words[2]);
#ifdef SYS_select
    case SYS_select:
#endif
    case SYS_pselect6:
        return first_selected(words[2] != 0 ? words[2] : words[3], words[1]);
    default:
        return -1;
    }
}

static int awaited_descriptor(pid_t thread)
{
    char path[64], line[LINE_BYTES] = "";
    (void)snprintf(path, sizeof path, "/proc/self/task/%d/syscall", (int)thread);
    return read_proc(path, 0, line, sizeof line - 1) ? descriptor_in(line) : -1;
}

static bool is_same_socket(int one, int other)
{
    struct stat first, second;
    return fstat(one, &first) == 0 && fstat(other, &second) == 0 && S_ISSOCK(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

int blocked_socket(pid_t thread)
{
    int copy = fcntl(awaited_descriptor(thread), F_DUPFD_CLOEXEC, 0);
    /* The thread may have closed it since, and another have got the number. */
    if (copy < 0 || is_same_socket(copy, awaited_descriptor(thread)))
        return copy;
    close(copy);
    return -1;
}
