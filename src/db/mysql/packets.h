/* The packets of a result's rows. The connector reads 16 KB at a time and copies each packet twice,
 * so unless it has to decrypt or inflate them they are read from the socket, and used in place. */
#pragma once

#include "base/cursor.h"
#include "db/mysql/connection.h"

#define PACKET_HEADER_BYTES 4
#define PACKET_CONTINUED 0xffffff /* the length of one that the next continues */

/* Takes over after the connector has read the result's columns. */
bool my_begin_packets(my_connection *self, error *err);

bool my_receive_packet(my_connection *self, slice *packet, error *err);

/* The next packet, if all of it has been received. Earlier ones stay valid. */
static inline bool my_packet_at_hand(my_connection *self, slice *packet)
{
    cursor from = {self->received.data + self->consumed,
                   self->received.data + self->received.length, false};
    size_t length = cursor_le32(&from) & PACKET_CONTINUED;
    if (from.failed || length > cursor_left(&from) || length == PACKET_CONTINUED)
        return false;
    *packet = (slice){from.at, length};
    self->consumed += PACKET_HEADER_BYTES + length;
    return true;
}

/* The next packet, followed by BUFFER_SLACK bytes and valid until the next call. */
static inline bool my_next_packet(my_connection *self, slice *packet, error *err)
{
    return my_packet_at_hand(self, packet) || my_receive_packet(self, packet, err);
}

static inline bool my_packet_is_row(slice packet)
{
    return packet.length > 0 && packet.data[0] == 0;
}

/* For a packet that is no row: whether it is the regular end, and if so whether with warnings. */
bool my_end_packets(my_connection *self, slice packet, bool *warned, error *err);
