/* A relay on loopback that delays each direction by half a round trip, and a new connection by a
 * whole one. It has no congestion window, so it limits only what waits for an answer.
 *
 *     delay SERVER_PORT ROUND_TRIP_MS          prints the port on which it listens */
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define RING_BYTES ((size_t)32 << 20) /* 3 GB a second, at 10 ms each way */
#define MOST_PARCELS 4096
#define TICK_MICROSECONDS 500 /* reading no more often than this keeps a stream cheap */

/* The bytes in flight one way. Positions count from the start of the stream. */
typedef struct {
    int from, to;
    long delay; /* microseconds */
    bool ended;
    size_t received, sent, oldest, newest;
    struct {
        size_t end;
        long due;
    } parcels[MOST_PARCELS];
    char ring[RING_BYTES];
} lane;

static long microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static size_t unwrapped(size_t position, size_t wanted)
{
    size_t to_edge = RING_BYTES - position % RING_BYTES;
    return wanted < to_edge ? wanted : to_edge;
}

static void receive(lane *self)
{
    size_t room = unwrapped(self->received, RING_BYTES - (self->received - self->sent));
    if (self->ended || room == 0 || self->newest - self->oldest == MOST_PARCELS)
        return;
    ssize_t got = recv(self->from, self->ring + self->received % RING_BYTES, room, MSG_DONTWAIT);
    self->ended = got == 0 || (got < 0 && errno != EAGAIN);
    if (got > 0) {
        self->received += (size_t)got;
        self->parcels[self->newest % MOST_PARCELS].end = self->received;
        self->parcels[self->newest++ % MOST_PARCELS].due = microseconds() + self->delay;
    }
}

static bool deliver_oldest(lane *self)
{
    for (size_t end = self->parcels[self->oldest++ % MOST_PARCELS].end; self->sent < end;) {
        ssize_t put = send(self->to, self->ring + self->sent % RING_BYTES,
                           unwrapped(self->sent, end - self->sent), MSG_NOSIGNAL);
        if (put < 0)
            return false;
        self->sent += (size_t)put;
    }
    return true;
}

static void carry(lane *self)
{
    for (bool open = true; open && !(self->ended && self->oldest == self->newest);) {
        if (self->oldest == self->newest) {
            self->received = self->sent = 0; /* so that a quiet lane touches few pages */
            poll(&(struct pollfd){.fd = self->from, .events = POLLIN}, 1, -1);
        } else {
            long wait = self->parcels[self->oldest % MOST_PARCELS].due - microseconds();
            if (wait > 0)
                usleep(wait < TICK_MICROSECONDS ? (useconds_t)wait : TICK_MICROSECONDS);
            else
                open = deliver_oldest(self);
        }
        receive(self);
    }
    shutdown(self->to, SHUT_WR);
}

/* In a process of its own, which starts another for the way back. */
static int serve(int client, const struct sockaddr_in *address, long one_way)
{
    int server = socket(AF_INET, SOCK_STREAM, 0);
    usleep((useconds_t)(2 * one_way));
    if (server < 0 || connect(server, (const struct sockaddr *)address, sizeof *address) != 0)
        return 1;
    pid_t back = fork();
    lane *own = back < 0 ? NULL : calloc(1, sizeof *own);
    if (own == NULL)
        return 1;
    if (back == 0)
        usleep((useconds_t)one_way); /* a server cannot greet before the handshake's last packet */
    own->from = back == 0 ? server : client;
    own->to = back == 0 ? client : server;
    own->delay = one_way;
    setsockopt(own->to, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    carry(own);
    free(own);
    return 0;
}

int main(int count, char **arguments)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (count != 3 || listener < 0 || signal(SIGCHLD, SIG_IGN) == SIG_ERR ||
        bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &(socklen_t){sizeof address}) != 0 ||
        printf("%d\n", ntohs(address.sin_port)) < 0 || fflush(stdout) != 0)
        return 1;
    address.sin_port = htons((uint16_t)strtol(arguments[1], NULL, 10));
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client)) {
        if (fork() == 0)
            return serve(client, &address, strtol(arguments[2], NULL, 10) * 500);
    }
    return 1;
}
