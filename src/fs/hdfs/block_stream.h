/* A range of one block, as it arrives from one DataNode with its checksums verified. */
#pragma once

#include "fs/hdfs/datanode.h"

/* A zeroed stream is closed. Offsets are in the block. */
typedef struct {
    net_socket *socket; /* NULL when closed */
    checksum_scheme checksum;
    uint64_t position, end;
    cursor unread; /* verified bytes at `position` */
    bool damaged;  /* the last failure was a wrong checksum */
    buffer head, data;
} block_stream;

bool block_stream_open(block_stream *self, hdfs_client *client, const Pb__Placement *placement,
                       size_t node, uint64_t start, uint64_t end, error *err);

/* At least one byte. The stream closes itself at its end, and on failure. */
bool block_stream_read(block_stream *self, uint8_t *into, size_t capacity, size_t *got, error *err);

void block_stream_close(block_stream *self);
