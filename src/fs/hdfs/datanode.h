/* Starting an operation on a DataNode. */
#pragma once

#include "fs/hdfs/client.h"
#include "net/socket.h"
#include "transfer.pb-c.h"

enum { DATANODE_WRITE = 80, DATANODE_READ = 81, DATANODE_COPY = 86 };

typedef struct {
    const Pb__Node *node;
    uint8_t operation;
    ProtobufCMessage *request; /* its `access` field is set from the three below */
    Pb__Access **access;
    Pb__Block *block;
    Pb__Token *token;
    double extra_seconds; /* on top of the time-outs, for the nodes behind this one */
} datanode_request;

/* Connects, protects the connection as the cluster asks, and has the request accepted. The reply
 * lives in `memory`; it is also set if the DataNode refused, and else is NULL on failure. */
bool datanode_start(hdfs_client *client, const datanode_request *request, arena *memory,
                    net_socket **opened, Pb__BlockReply **reply, error *err);

/* Replaces the contents of `into` with a message that follows its length as a varint. */
bool datanode_receive(net_socket *socket, buffer *into, error *err);

const char *datanode_status_words(uint64_t status);

/* Whether the cluster has dfs.encrypt.data.transfer on. */
bool datanode_encrypts_all(hdfs_client *client, bool *encrypts, error *err);
