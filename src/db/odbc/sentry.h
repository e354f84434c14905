/* A thread that applies a db_watch to calls into an ODBC driver. SQLCancel needs a server that
 * answers, so it ends a call by shutting down the socket for which the driver waits. */
#pragma once

#include <time.h>

#include "db/watch.h"

/* A zeroed one is stopped. */
typedef struct odbc_sentry {
    db_watch watch;                  /* the sentry's own while it runs */
    const struct odbc_sentry *first; /* on whose behalf this connection was made, or NULL */
    atomic_bool hurried;             /* all further waits get DB_CANCEL_SECONDS together */
    atomic_bool has_cut;
    error reason; /* once it has cut */

    _Atomic uint64_t calls; /* odd during one */
    _Atomic pid_t caller;
    bool runs;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopped;
} odbc_sentry;

bool sentry_start(odbc_sentry *self, error *err);
void sentry_stop(odbc_sentry *self);

static inline void sentry_count(odbc_sentry *self)
{
    uint64_t calls = atomic_load_explicit(&self->calls, memory_order_relaxed);
    atomic_store_explicit(&self->calls, calls + 1, memory_order_release);
}

static inline void sentry_enter(odbc_sentry *self)
{
    /* Linux names a thread's clock after its id, which spares a system call for each value. */
    clockid_t clock = 0;
    (void)pthread_getcpuclockid(pthread_self(), &clock);
    atomic_store_explicit(&self->caller, ~clock >> 3, memory_order_relaxed);
    sentry_count(self);
}

static inline short sentry_leave(odbc_sentry *self, short result)
{
    sentry_count(self);
    return result;
}

/* Makes a call that may wait for the server, and gives its result. These do not nest. */
#define WATCHED(sentry, call) (sentry_enter(sentry), sentry_leave(sentry, call))
