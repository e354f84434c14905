/* A Thrift connection to one metastore: plain, framed, or under Kerberos. */
#pragma once

#include "base/config.h"
#include "base/context.h"
#include "net/socket.h"

/* From the Hive configuration. A zeroed one names no metastore. */
typedef struct {
    text_list uris;
    const char *principal; /* the server's, if it demands Kerberos; else NULL */
    bool framed;
    bool send_user;
    double timeout, retry_delay;
    int64_t connect_rounds, call_retries;
    int64_t batch;               /* the most partitions in one call */
    bool renames_null_partition; /* from HIVE_DEFAULT_PARTITION */
} hive_endpoint;

/* Refuses the transports that Ladle does not speak. */
bool hive_endpoint_read(const config *site, arena *memory, hive_endpoint *endpoint, error *err);

/* A zeroed one is closed. */
typedef struct {
    net_socket *socket;
    bool framed; /* by us: the socket frames what it wraps */
} hive_transport;

/* `login` is needed where the endpoint has a principal. */
bool hive_transport_open(const context *job, const hive_endpoint *endpoint, const char *uri,
                         const kerberos_login *login, hive_transport *opened, error *err);

/* Sends one message, and replaces `reply` with the next whole one. */
bool hive_transport_exchange(hive_transport *self, slice request, buffer *reply, error *err);

void hive_transport_close(hive_transport *self);
