/* One authenticated connection to one NameNode. */
#pragma once

#include "fs/hadoop/protobuf.h"
#include "fs/hadoop/site.h"
#include "net/socket.h"
#include "rpc.pb-c.h"

#define RPC_PROTOCOL "org.apache.hadoop.hdfs.protocol.ClientProtocol"

/* The owner sets the first group of fields, and zeroes the second. */
typedef struct {
    const hadoop_site *site;
    uint8_t client_id[16];
    unsigned levels;
    bool may_fall_back; /* to no authentication, if the server has none */
    double connect_timeout, call_timeout;

    net_socket *socket; /* NULL when closed */
    sasl_client *sasl;
    buffer frame, wire;
} rpc_connection;

typedef struct {
    int32_t id, attempt;
    const char *method;
    const ProtobufCMessage *request;
    const ProtobufCMessageDescriptor *reply_type;
    arena *memory;
    void *reply;
} rpc_exchange;

/* Both close the connection if it is of no more use. */
hadoop_outcome rpc_connect(rpc_connection *self, const hadoop_address *address, error *err);
hadoop_outcome rpc_send_and_receive(rpc_connection *self, rpc_exchange *call, error *err);

void rpc_disconnect(rpc_connection *self);
