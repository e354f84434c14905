/* The chain of DataNodes that receives a file's current block: setting it up, and mending it. */
#pragma once

#include "fs/hdfs/datanode.h"

/* The owner zeroes it, and sets the first three fields. */
typedef struct {
    hdfs_client *client;
    char *path;
    uint64_t file_id;

    net_socket *socket;       /* NULL between blocks, and after a failure */
    Pb__Placement *placement; /* its block's length is what all nodes have acknowledged */
    uint64_t sent;            /* the most of the block that any node may hold */
    arena memory;             /* of this block */

    Pb__Node *avoided[32]; /* the latest that failed */
    size_t avoided_count;
    arena avoided_memory;
} pipeline;

/* Commits the block before, if any, and connects to the nodes of a new one. */
bool pipeline_next_block(pipeline *self, error *err);

/* Goes on without the node at this index, which failed as `err` says. What was not acknowledged
 * must be sent again. If the block was `closing`, it is now closed. */
bool pipeline_recover(pipeline *self, size_t bad_node, bool closing, error *err);

void pipeline_disconnect(pipeline *self);
void pipeline_free(pipeline *self);
