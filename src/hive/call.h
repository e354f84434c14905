/* One call to a metastore: finding one that answers, and asking again where the answer is lost. */
#pragma once

#include "hive/metastore.h"
#include "hive/objects.h"

struct metastore {
    const context *job;
    hive_endpoint endpoint;
    kerberos_login *login;
    const char *user;
    size_t current; /* of the URIs */
    hive_transport transport;
    double last_used;
    bool has_timed_out;
    arena memory;
};

/* What a call may answer: the ids of the two exceptions that callers tell apart, or 0. */
typedef struct {
    const char *name;
    int not_found, exists;
} hive_method;

typedef struct {
    hive_method method;
    buffer request, reply;
    thrift_writer arguments;
    hive_decoder result; /* after a call that returns a value, it stands before that */
    bool was_repeated;   /* so the metastore may have performed it twice */
} hive_call;

/* The caller writes the arguments, performs the call, reads any result and ends the call. */
thrift_writer *call_start(hive_call *self, hive_method called, arena *memory);
bool call_perform(metastore *store, hive_call *self, error *err);

/* Frees the call. Returns whether it was `ok` and its result could be read. */
bool call_end(hive_call *self, bool ok, error *err);
