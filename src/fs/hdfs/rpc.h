/* Calls to the active NameNode, over Hadoop RPC. Safe from many threads, which take turns. */
#pragma once

#include "fs/hadoop/protobuf.h"
#include "fs/hadoop/site.h"

typedef struct rpc_client rpc_client;

/* Borrows the site, and connects at the first call. */
bool rpc_open(hadoop_site *site, rpc_client **opened, error *err);
void rpc_close(rpc_client *self); /* takes NULL */

/* Returns the reply, which lives in `memory`, or NULL. A call that is repeated after a fail-over
 * keeps its identity, so that the NameNode does not carry it out twice. */
void *rpc_call(rpc_client *self, const char *method, const ProtobufCMessage *request,
               const ProtobufCMessageDescriptor *reply_type, arena *memory, error *err);

/* The same for a reply that says nothing. See hadoop_call for `patient`. */
bool rpc_tell(rpc_client *self, const char *method, const ProtobufCMessage *request, bool patient,
              error *err);

/* A patient rpc_tell. If a reply was lost, the refusal may be that of a second execution: routers,
 * and NameNodes without a retry cache, do not recognize a repeated call. */
bool rpc_change(rpc_client *self, const char *method, const ProtobufCMessage *request,
                bool *lost_reply, error *err);

/* How long a call may take. */
double rpc_timeout(const rpc_client *self);

/* Whether the NameNode has asked for Kerberos or a token. */
bool rpc_is_authenticated(const rpc_client *self);
