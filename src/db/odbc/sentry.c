#include "db/odbc/sentry.h"

#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include "db/odbc/blocked.h"

#define MOMENT_SECONDS 0.1

static bool is_hurried(const odbc_sentry *self)
{
    return self->hurried || (self->watch.interruptible && self->watch.db->job->cancelled) ||
           (self->first != NULL && self->first->hurried);
}

/* One call may move any amount of data. Only TCP tells when it last did. */
static double idle_seconds(int socket)
{
    struct tcp_info facts;
    if (getsockopt(socket, IPPROTO_TCP, TCP_INFO, &facts, &(socklen_t){sizeof facts}) != 0)
        return INFINITY;
    return fmin(facts.tcpi_last_data_recv, facts.tcpi_last_data_sent) / 1000;
}

static bool bear_moment(odbc_sentry *self, int socket, double *grace, error *err)
{
    if (is_hurried(self))
        return (*grace -= MOMENT_SECONDS) > 0 ||
               error_set_kind(err, ERROR_CANCELLED, "interrupted");
    double idle = idle_seconds(socket);
    if (idle < 2 * MOMENT_SECONDS) {
        db_end_silence(&self->watch);
        return true;
    }
    db_keep_alive(socket);
    self->watch.silence += MOMENT_SECONDS;
    /* An inquiry takes time, in which the server may have spoken. */
    return db_bear_silence(&self->watch, err) || idle_seconds(socket) < idle;
}

static void look_at_call(odbc_sentry *self, uint64_t call, double *grace)
{
    int socket = blocked_socket(self->caller);
    error reason;
    if (socket < 0)
        return;
    if (self->calls == call && !bear_moment(self, socket, grace, &reason) && self->calls == call) {
        if (!self->has_cut)
            self->reason = reason;
        self->has_cut = true;
        shutdown(socket, SHUT_RDWR);
        db_end_silence(&self->watch); /* a login may go on to another host */
    }
    close(socket);
}

static bool rest(odbc_sentry *self)
{
    pthread_mutex_lock(&self->lock);
    if (self->runs)
        (void)condition_wait(&self->stopped, &self->lock, MOMENT_SECONDS);
    bool runs = self->runs;
    pthread_mutex_unlock(&self->lock);
    return runs;
}

static void *stand_guard(void *argument)
{
    odbc_sentry *self = argument;
    double grace = DB_CANCEL_SECONDS;
    for (uint64_t before = 0; rest(self);) {
        uint64_t call = self->calls;
        if (call == before && call % 2 == 1)
            look_at_call(self, call, &grace);
        else
            db_end_silence(&self->watch);
        before = call;
    }
    return NULL;
}

bool sentry_start(odbc_sentry *self, error *err)
{
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->stopped = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    self->has_cut = false;
    self->runs = true;
    int status = pthread_create(&self->thread, NULL, stand_guard, self);
    if (status == 0)
        return true;
    self->runs = false;
    return error_errno(err, status, "cannot start a thread");
}

void sentry_stop(odbc_sentry *self)
{
    if (!self->runs)
        return;
    pthread_mutex_lock(&self->lock);
    self->runs = false;
    pthread_cond_signal(&self->stopped);
    pthread_mutex_unlock(&self->lock);
    pthread_join(self->thread, NULL);
}
