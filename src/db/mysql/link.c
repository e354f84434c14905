/* Puts every wait of the connector under the watch, by standing in for its socket's functions. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>

#include "db/mysql/connection.h"

/* When TLS has to wait for room to write, the connector asks to wait for something to read. Only
 * the time-out that it passes, which is of no other use here, tells the two apart. */
#define WRITING_MARK 1000000

static my_connection *owner_of(MARIADB_PVIO *link)
{
    return (my_connection *)((char *)link->methods - offsetof(my_connection, link_functions));
}

/* The connector does not ask why a wait failed, so the reason is kept for my_fail. */
static int wait_for_link(MARIADB_PVIO *link, my_bool reading, int timeout)
{
    reading = reading && timeout != WRITING_MARK;
    my_connection *self = owner_of(link);
    return db_wait(&self->watch, self->socket, reading ? POLLIN : POLLOUT, &self->why_lost);
}

static ssize_t read_link(MARIADB_PVIO *link, uchar *into, size_t length)
{
    ssize_t got;
    do {
        got = recv(owner_of(link)->socket, into, length, 0);
    } while (got < 0 && errno == EAGAIN && wait_for_link(link, true, 0));
    return got;
}

static ssize_t write_link(MARIADB_PVIO *link, const uchar *from, size_t length)
{
    ssize_t sent;
    do {
        sent = send(owner_of(link)->socket, from, length, MSG_NOSIGNAL);
    } while (sent < 0 && errno == EAGAIN && wait_for_link(link, false, 0));
    return sent;
}

bool my_watch_link(my_connection *self, error *err)
{
    if (!db_watch_adopt(&self->watch, mysql_get_socket(self->handle), err))
        return false;
    self->socket = self->watch.socket;
    MARIADB_PVIO *link = self->handle->net.pvio;
    self->link_functions = *link->methods;
    self->link_functions.read = read_link;
    self->link_functions.write = write_link;
    self->link_functions.wait_io_or_timeout = wait_for_link;
    link->methods = &self->link_functions;
    self->handle->options.write_timeout = WRITING_MARK;
    /* Or TLS would wait inside the system. */
    return fcntl(self->socket, F_SETFL, O_NONBLOCK) == 0 ||
           error_errno(err, errno, "cannot set the connection up");
}
