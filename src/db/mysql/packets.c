#include "db/mysql/packets.h"

#include <errno.h>
#include <ma_pvio.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>

#include "db/socket.h"

#define RECEIVE_BYTES ((size_t)256 << 10)

static bool is_plain(my_connection *self)
{
    return mysql_get_ssl_cipher(self->handle) == NULL && !self->handle->net.compress;
}

bool my_begin_packets(my_connection *self, error *err)
{
    MARIADB_PVIO *link = self->handle->net.pvio;
    self->received.length = self->consumed = self->streamed = 0;
    if (buffer_reserve(&self->received, RECEIVE_BYTES) == NULL)
        return error_memory(err);
    if (is_plain(self) && link->cache != NULL && link->cache_pos < link->cache + link->cache_size) {
        buffer_append_slice(&self->received,
                            slice_between(link->cache_pos, link->cache + link->cache_size));
        link->cache_pos = link->cache + link->cache_size;
    }
    return true;
}

/* Appends the next packets as they were framed before encryption or compression. */
static bool receive_through_connector(my_connection *self, error *err)
{
    buffer *bytes = &self->received;
    if (self->streamed >= RECEIVE_BYTES)
        db_gather(self->socket);
    slice packet;
    do {
        unsigned long length = mysql_net_read_packet(self->handle);
        if (length == packet_error)
            return my_fail(self, err);
        packet = (slice){self->handle->net.read_pos, length};
        for (size_t done = 0; done <= length; done += PACKET_CONTINUED) {
            size_t piece = length - done < PACKET_CONTINUED ? length - done : PACKET_CONTINUED;
            buffer_append_le32(bytes, (uint32_t)piece);
            buffer_append(bytes, packet.data + done, piece);
        }
        self->streamed += length;
    } while (my_packet_is_row(packet) && bytes->length < RECEIVE_BYTES && !bytes->failed);
    return buffer_check(bytes, err);
}

/* Receives until there are `wanted` bytes in all. */
static bool receive(my_connection *self, size_t wanted, error *err)
{
    buffer *bytes = &self->received;
    if (bytes->length < wanted && !is_plain(self))
        return receive_through_connector(self, err);
    while (bytes->length < wanted) {
        size_t room =
            wanted - bytes->length > RECEIVE_BYTES ? wanted - bytes->length : RECEIVE_BYTES;
        if (buffer_reserve(bytes, room) == NULL)
            return error_memory(err);
        ssize_t got = recv(self->socket, bytes->data + bytes->length, room, MSG_DONTWAIT);
        if (got > 0) {
            bytes->length += (size_t)got;
            self->streamed += (size_t)got;
        } else if (got == 0 || (errno != EAGAIN && errno != EINTR)) {
            error_fill(err, ERROR_PASSING, got < 0 ? errno : 0,
                       "lost the connection to the server");
            return false;
        } else {
            if (self->streamed >= RECEIVE_BYTES)
                db_gather(self->socket);
            if (!db_wait(&self->watch, self->socket, POLLIN, err))
                return false;
        }
    }
    return true;
}

bool my_receive_packet(my_connection *self, slice *packet, error *err)
{
    buffer *bytes = &self->received;
    bytes->length -= self->consumed;
    memmove(bytes->data, bytes->data + self->consumed, bytes->length);
    size_t joined = 0, next = 0; /* the packet so far, after its header; and the next header */
    for (size_t length = PACKET_CONTINUED; length == PACKET_CONTINUED; joined += length) {
        if (joined > VALUE_MAX_BYTES)
            return error_set(err, "a row is larger than 1 GiB");
        if (!receive(self, next + PACKET_HEADER_BYTES, err))
            return false;
        length = cursor_le32(&(cursor){bytes->data + next, bytes->data + bytes->length, false}) &
                 PACKET_CONTINUED;
        if (!receive(self, next + PACKET_HEADER_BYTES + length, err))
            return false;
        if (joined > 0)
            memmove(bytes->data + PACKET_HEADER_BYTES + joined,
                    bytes->data + next + PACKET_HEADER_BYTES, length);
        next += PACKET_HEADER_BYTES + length;
    }
    *packet = (slice){bytes->data + PACKET_HEADER_BYTES, joined};
    self->consumed = next;
    return true;
}

bool my_end_packets(my_connection *self, slice packet, bool *warned, error *err)
{
    cursor from = cursor_over(packet);
    uint8_t kind = cursor_byte(&from);
    unsigned number = cursor_le16(&from); /* of warnings, or of the error */
    /* The connector saw none of the rows. */
    self->handle->status = MYSQL_STATUS_READY;
    self->statement->state = MYSQL_STMT_FETCH_DONE;
    my_end_statement(self);
    *warned = number > 0;
    if (kind == 0xfe && packet.length < 8)
        return true;
    if (kind != 0xff)
        return error_set(err, "the server sent a malformed row");
    char message[sizeof err->message];
    cursor_take(&from, strlen("#HY000"));
    snprintf(message, sizeof message, "%.*s", SLICE_FORMAT(slice_between(from.at, from.end)));
    return my_fail_with(number, message, err);
}
