#include "db/socket.h"

#include <poll.h>
#include <sys/socket.h>

#define GATHER_MILLISECONDS 2

bool db_gather(int socket)
{
    if (setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &(int){DB_GATHER_BYTES}, sizeof(int)) != 0)
        return false;
    int ready = poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, GATHER_MILLISECONDS);
    setsockopt(socket, SOL_SOCKET, SO_RCVLOWAT, &(int){1}, sizeof(int));
    return ready > 0;
}
