#include "fs/hdfs/rpc.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/config.h"
#include "base/random.h"
#include "fs/hdfs/rpc_connection.h"
#include "namenode.pb-c.h"

struct rpc_client {
    hadoop_site *site;
    atomic_uint calls;
    atomic_bool authenticated;
    pthread_mutex_t turn; /* guards what follows */
    rpc_connection connection;
    const hadoop_address *connected_to;
};

static bool read_settings(const config *properties, rpc_connection *link, error *err)
{
    link->connect_timeout = 20;
    link->call_timeout = 120;
    if (!sasl_parse_levels(config_get(properties, "hadoop.rpc.protection", ""), &link->levels, err))
        return error_context(err, "hadoop.rpc.protection");
    return config_get_bool(properties, "ipc.client.fallback-to-simple-auth-allowed",
                           &link->may_fall_back, err) &&
           config_get_seconds(properties, "ipc.client.connect.timeout", 0.001,
                              &link->connect_timeout, err) &&
           config_get_seconds(properties, "ipc.client.rpc-timeout.ms", 0.001, &link->call_timeout,
                              err);
}

bool rpc_open(hadoop_site *site, rpc_client **opened, error *err)
{
    rpc_connection link = {.site = site};
    if (!read_settings(site->job->config, &link, err) ||
        !random_fill(link.client_id, sizeof link.client_id, err))
        return false;
    rpc_client *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    *self = (rpc_client){.site = site, .turn = PTHREAD_MUTEX_INITIALIZER, .connection = link};
    *opened = self;
    return true;
}

void rpc_close(rpc_client *self)
{
    if (self == NULL)
        return;
    rpc_disconnect(&self->connection);
    pthread_mutex_destroy(&self->turn);
    free(self);
}

typedef struct {
    rpc_client *client;
    rpc_exchange exchange;
    bool lost_reply;
} pending_call;

static hadoop_outcome attempt(void *data, const hadoop_address *address, error *err)
{
    pending_call *call = data;
    rpc_client *self = call->client;
    rpc_connection *link = &self->connection;
    pthread_mutex_lock(&self->turn);
    /* Input between calls is the server closing an idle connection. */
    if (link->socket != NULL && (self->connected_to != address || net_has_input(link->socket)))
        rpc_disconnect(link);
    hadoop_outcome outcome = link->socket != NULL ? HADOOP_DONE : rpc_connect(link, address, err);
    if (outcome == HADOOP_DONE) {
        self->connected_to = address;
        self->authenticated = link->sasl != NULL;
        outcome = rpc_send_and_receive(link, &call->exchange, err);
        call->exchange.attempt++;
        call->lost_reply |= outcome == HADOOP_UNREACHABLE;
    }
    pthread_mutex_unlock(&self->turn);
    return outcome;
}

static void *perform(pending_call *call, bool patient, error *err)
{
    call->exchange.id = (int32_t)(call->client->calls++ & INT32_MAX);
    bool done = hadoop_call(&call->client->site->namenodes, patient, attempt, call, err);
    return done ? call->exchange.reply : NULL;
}

void *rpc_call(rpc_client *self, const char *method, const ProtobufCMessage *request,
               const ProtobufCMessageDescriptor *reply_type, arena *memory, error *err)
{
    pending_call call = {self, {0, 0, method, request, reply_type, memory, NULL}, false};
    return perform(&call, true, err);
}

static bool tell(rpc_client *self, const char *method, const ProtobufCMessage *request,
                 bool patient, bool *lost_reply, error *err)
{
    arena memory = {0};
    pending_call call = {
        self, {0, 0, method, request, &pb__empty__descriptor, &memory, NULL}, false};
    bool done = perform(&call, patient, err) != NULL;
    *lost_reply = call.lost_reply;
    arena_free(&memory);
    return done;
}

bool rpc_tell(rpc_client *self, const char *method, const ProtobufCMessage *request, bool patient,
              error *err)
{
    return tell(self, method, request, patient, &(bool){false}, err);
}

bool rpc_change(rpc_client *self, const char *method, const ProtobufCMessage *request,
                bool *lost_reply, error *err)
{
    return tell(self, method, request, true, lost_reply, err);
}

double rpc_timeout(const rpc_client *self)
{
    return self->connection.call_timeout;
}

bool rpc_is_authenticated(const rpc_client *self)
{
    return self->authenticated;
}
