#include "unit.h"

#include <poll.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <unistd.h>

#include "db/odbc/blocked.h"

typedef enum { BY_READ, BY_RECV, BY_POLL, BY_SELECT, WAYS } way;

typedef struct {
    way how;
    int socket, pipe;
    _Atomic pid_t thread;
    ssize_t result;
} waiter;

static void *wait_for_socket(void *argument)
{
    waiter *self = argument;
    struct pollfd both[] = {{.fd = self->pipe, .events = POLLIN},
                            {.fd = self->socket, .events = POLLIN}};
    fd_set set = {0};
    FD_SET(self->pipe, &set);
    FD_SET(self->socket, &set);
    char byte;
    self->thread = gettid();
    self->result = self->how == BY_READ   ? read(self->socket, &byte, 1)
                   : self->how == BY_RECV ? recv(self->socket, &byte, 1, 0)
                   : self->how == BY_POLL ? poll(both, 2, -1)
                                          : select(self->socket + 1, &set, NULL, NULL, NULL);
    return NULL;
}

static void each_way_of_waiting_can_be_ended(void **state)
{
    (void)state;
    for (way how = BY_READ; how < WAYS; how++) {
        int other[2], ends[2], found = -1;
        assert_int_equal(pipe(other), 0);
        assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
        waiter waiting = {.how = how, .socket = ends[0], .pipe = other[0]};
        pthread_t thread;
        assert_int_equal(pthread_create(&thread, NULL, wait_for_socket, &waiting), 0);
        for (int i = 0; i < 30000 && (found = blocked_socket(waiting.thread)) < 0; i++)
            usleep(1000);
        assert_int_equal(shutdown(found, SHUT_RDWR), 0);
        assert_int_equal(pthread_join(thread, NULL), 0);
        assert_int_equal(waiting.result, how >= BY_POLL);
        assert_int_equal(close(found) | close(ends[0]) | close(ends[1]), 0);
        assert_int_equal(close(other[0]) | close(other[1]), 0);
    }
}

static void a_thread_that_waits_for_no_socket_has_none(void **state)
{
    (void)state;
    assert_int_equal(blocked_socket(gettid()), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_way_of_waiting_can_be_ended),
        cmocka_unit_test(a_thread_that_waits_for_no_socket_has_none),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
