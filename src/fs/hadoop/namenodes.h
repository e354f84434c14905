/* Where a cluster's NameNodes are, which of them to ask, and when to give up. */
#pragma once

#include "base/arena.h"
#include "base/context.h"

typedef enum { HADOOP_RPC, HADOOP_HTTP, HADOOP_HTTPS } hadoop_protocol;

typedef struct {
    const char *host;
    int port;
    const char *authority; /* host:port */
} hadoop_address;

/* May be used from many threads. */
typedef struct {
    const context *job;
    const char *nameservice; /* NULL if the cluster was named by its address */
    hadoop_address *addresses;
    size_t count;
    int64_t attempts;
    double first_pause, longest_pause;
    atomic_size_t current;
    atomic_bool answered; /* whether any of them ever has */
    atomic_bool is_down;  /* a patient call gave up, so later ones do not wait */
} hadoop_namenodes;

/* `authority` is a nameservice, or host[:port]. */
bool hadoop_find_namenodes(const context *job, const char *authority, hadoop_protocol protocol,
                           arena *memory, hadoop_namenodes *found, error *err);

/* The web addresses of the NameNodes that were found for RPC. */
bool hadoop_find_web_namenodes(const hadoop_namenodes *known, hadoop_protocol protocol,
                               arena *memory, hadoop_namenodes *found, error *err);

/* How one attempt at a call ended. */
typedef enum {
    HADOOP_DONE,
    HADOOP_REFUSED,
    HADOOP_UNREACHABLE,
    HADOOP_STANDBY,
    HADOOP_NOT_YET,
} hadoop_outcome;

typedef hadoop_outcome hadoop_attempt(void *call, const hadoop_address *address, error *err);

/* Attempts the call until a NameNode does or refuses it. A patient call waits for a fail-over or
 * a restart; another asks each NameNode once. */
bool hadoop_call(hadoop_namenodes *namenodes, bool patient, hadoop_attempt *attempt, void *call,
                 error *err);

/* Puts a server's Java exception into plain words. */
hadoop_outcome hadoop_explain(const char *exception, const char *message, error *err);

/* How the message starts when a file cannot be created because it would have to be encrypted. */
#define HADOOP_IN_ZONE "the path is in an encryption zone"
