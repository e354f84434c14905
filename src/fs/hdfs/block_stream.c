#include "fs/hdfs/block_stream.h"

#include <sys/param.h>

bool block_stream_open(block_stream *self, hdfs_client *client, const Pb__Placement *placement,
                       size_t node, uint64_t start, uint64_t end, error *err)
{
    block_stream_close(self);
    *self = (block_stream){.position = start, .end = end};
    Pb__ReadBlock read = PB__READ_BLOCK__INIT;
    read.offset = start;
    read.length = end - start;
    datanode_request request = {placement->nodes[node], DATANODE_READ,    &read.base, &read.access,
                                placement->block,       placement->token, 0};
    arena memory = {0};
    Pb__BlockReply *reply;
    bool started = datanode_start(client, &request, &memory, &self->socket, &reply, err);
    if (started && reply->reading != NULL) {
        const Pb__Checksum *checksum = reply->reading->checksum;
        self->checksum = (checksum_scheme){checksum->type, checksum->chunk_size};
    }
    arena_free(&memory);
    if (started && (self->checksum.chunk_size == 0 || self->checksum.type > CHECKSUM_CRC32C)) {
        block_stream_close(self);
        return error_set(err, "a DataNode uses an unknown kind of checksum");
    }
    return started;
}

/* Leaves the checksums in `head`. */
static bool receive_header(block_stream *self, packet_header *header, error *err)
{
    uint8_t lengths[6];
    if (!net_read(self->socket, lengths, sizeof lengths, err))
        return false;
    cursor from = cursor_over((slice){lengths, sizeof lengths});
    uint32_t payload = cursor_be32(&from);
    self->head.length = 0;
    if (!net_read_into(self->socket, cursor_be16(&from), UINT16_MAX, &self->head, err))
        return false;
    bool parsed = packet_parse_header(buffer_slice(&self->head), header);
    size_t sums_size = checksums_size(self->checksum, header->length);
    if (!parsed || payload != sizeof payload + sums_size + header->length)
        return error_set(err, "a DataNode sent a malformed packet");
    self->head.length = 0;
    return net_read_into(self->socket, sums_size, PACKET_LIMIT, &self->head, err);
}

/* A packet that is wanted whole goes straight to the caller; another, to `unread`. */
static bool receive_packet(block_stream *self, uint8_t *into, size_t capacity, size_t *got,
                           error *err)
{
    packet_header header;
    if (!receive_header(self, &header, err))
        return false;
    uint64_t skipped = self->position - header.offset; /* ranges start at a whole chunk */
    if (header.offset > self->position || skipped >= header.length)
        return error_set(err, "a DataNode sent another part of the block than was asked for");
    bool direct = skipped == 0 && header.length <= capacity;
    uint8_t *data = direct ? into : buffer_reserve(&self->data, header.length);
    if (data == NULL)
        return error_memory(err);
    if (!net_read(self->socket, data, header.length, err))
        return false;
    size_t good = checksums_verify(self->checksum, (slice){data, header.length}, self->head.data);
    self->damaged = good < header.length;
    if (self->damaged)
        return error_set(err, "the checksum is wrong at byte %llu of the block",
                         (unsigned long long)header.offset + good);
    if (direct)
        *got = header.length;
    else
        self->unread = cursor_over(slice_between(data + skipped, data + header.length));
    return true;
}

/* The DataNode logs an error unless it gets to send its empty last packet, and is thanked. */
static void take_leave(block_stream *self)
{
    static const uint8_t checksums_were_right[] = {2, 0x08, 6};
    packet_header header;
    error ignored;
    if (receive_header(self, &header, &ignored) && header.is_last)
        net_write(self->socket, (slice){checksums_were_right, sizeof checksums_were_right},
                  &ignored);
    block_stream_close(self);
}

bool block_stream_read(block_stream *self, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    capacity = MIN(capacity, self->end - self->position);
    *got = 0;
    if (cursor_left(&self->unread) == 0 && !receive_packet(self, into, capacity, got, err)) {
        block_stream_close(self);
        return false;
    }
    if (*got == 0) {
        *got = MIN(capacity, cursor_left(&self->unread));
        memcpy(into, cursor_take(&self->unread, *got).data, *got);
    }
    self->position += *got;
    if (self->position == self->end)
        take_leave(self);
    return true;
}

void block_stream_close(block_stream *self)
{
    net_close(self->socket);
    self->socket = NULL;
    buffer_free(&self->head);
    buffer_free(&self->data);
}
