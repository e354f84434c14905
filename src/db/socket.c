#include "db/socket.h"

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
