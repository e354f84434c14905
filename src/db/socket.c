#include "db/socket.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#define GATHER_BYTES (512 << 10)
#define GATHER_MILLISECONDS 2

void db_gather(int socket)
{
    if (setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &(int){GATHER_BYTES}, sizeof(int)) != 0)
        return;
    poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, GATHER_MILLISECONDS);
    setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &(int){1}, sizeof(int));
}

void db_watch_peer(int socket)
{
    /* A socket that is not TCP's refuses these, and does not need them. */
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){6}, sizeof(int));
}
