#include "db/watch.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/config.h"

#define PERIOD_PROPERTY "ladle.db.check.interval"
#define MOMENT_MILLISECONDS 100

bool db_watch_begin(db_watch *watch, db_connection *db, double limit, error *err)
{
    *watch = (db_watch){db, .socket = -1, .interruptible = true, .limit = limit, .period = 60};
    return config_get_seconds(db->job->config, PERIOD_PROPERTY, 1, &watch->period, err);
}

db_watch db_watch_aside(const db_watch *first, db_connection *db, bool cancels)
{
    return (db_watch){db, .socket = -1, .interruptible = !cancels && first->interruptible,
                      .limit = cancels ? DB_CANCEL_SECONDS : fmax(first->period / 2, 1)};
}

void db_keep_alive(int socket)
{
    /* A socket that is not TCP's refuses these, and does not need them. */
    setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    setsockopt(socket, IPPROTO_TCP, TCP_KEEPCNT, &(int){6}, sizeof(int));
}

bool db_watch_adopt(db_watch *watch, int socket, error *err)
{
    db_keep_alive(socket);
    /* A child process must not keep the session, and its locks, alive. */
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    watch->socket = fcntl(socket, F_DUPFD_CLOEXEC, 0);
    return watch->socket >= 0 || error_errno(err, errno, "cannot keep the connection");
}

void db_watch_establish(db_watch *watch, db_access access, double limit,
                        session_state (*inquire)(db_connection *db))
{
    watch->established = true;
    /* A writer must learn how its COMMIT ended, and so decides itself when to give up. */
    watch->interruptible = access == DB_READ_ONLY;
    watch->limit = limit;
    watch->inquire = inquire;
}

void db_watch_end(db_watch *watch)
{
    if (watch->socket >= 0)
        close(watch->socket);
    watch->socket = -1;
}

static bool refuse_silence(const db_watch *watch, error *err)
{
    if (watch->established)
        return error_set(err, "the server sent nothing for %g seconds (socketTimeout)",
                         watch->limit);
    error_set_kind(err, ERROR_PASSING, "the server did not answer within %g seconds", watch->limit);
    return error_hint(err, "check the host and the port in --connect, or raise connectTimeout "
                           "(through ODBC, loginTimeout)");
}

/* One bad answer may come from a moment of overload, or from a reply that is on its way. */
static bool inquire(db_watch *watch, error *err)
{
    static const char *const findings[] = {
        [SESSION_WAITS] = "it is waiting for us, so something between drops the data",
        [SESSION_GONE] = "it no longer has this session",
        [SESSION_NO_ANSWER] = "it does not answer a second connection either"};
    double start = clock_seconds();
    session_state state = watch->inquire(watch->db);
    watch->inquired_at = watch->silence += clock_seconds() - start;
    bool confirmed = watch->suspected && state != SESSION_WORKS;
    watch->suspected = state != SESSION_WORKS;
    if (state == SESSION_WORKS)
        log_detail(watch->db->job, "the server is still at work after %.0f seconds",
                   watch->silence);
    if (!confirmed)
        return true;
    error_set_kind(err, ERROR_PASSING, "the server has been silent for %.0f seconds, and %s",
                   watch->silence, findings[state]);
    return error_hint(err, "-D" PERIOD_PROPERTY "=0 waits for ever");
}

bool db_bear_silence(db_watch *watch, error *err)
{
    if (watch->limit > 0 && watch->silence >= watch->limit)
        return refuse_silence(watch, err);
    return watch->inquire == NULL || watch->period <= 0 ||
           watch->silence - watch->inquired_at < watch->period || inquire(watch, err);
}

void db_end_silence(db_watch *watch)
{
    watch->silence = watch->inquired_at = 0;
    watch->suspected = false;
}

bool db_wait_a_moment(db_watch *watch, int socket, short events, error *err)
{
    int ready = poll(&(struct pollfd){.fd = socket, .events = events}, 1, MOMENT_MILLISECONDS);
    if (ready > 0) {
        db_end_silence(watch);
        return true;
    }
    watch->silence += MOMENT_MILLISECONDS / 1000.0;
    if ((ready == 0 || errno == EINTR || error_errno(err, errno, "cannot wait for the server")) &&
        (!watch->interruptible || context_continues(watch->db->job, err)) &&
        db_bear_silence(watch, err))
        return true;
    db_end_silence(watch);
    shutdown(socket, SHUT_RDWR);
    return false;
}

bool db_wait(db_watch *watch, int socket, short events, error *err)
{
    do {
        if (!db_wait_a_moment(watch, socket, events, err))
            return false;
    } while (watch->silence > 0);
    return true;
}

session_state db_judge_session(const db_rows *found, const char *server)
{
    /* A load balancer may have led to another server. */
    const char *answering = db_cell(found, 0, 0);
    if (answering == NULL || strcmp(answering, server) != 0)
        return SESSION_WORKS;
    return db_cell(found, 0, 1) == NULL      ? SESSION_GONE
           : db_cell_integer(found, 0, 1, 0) ? SESSION_WAITS
                                             : SESSION_WORKS;
}

session_state db_judge_failure(const error *failure)
{
    /* A refusal is an answer too. */
    return failure->kind == ERROR_PASSING ? SESSION_NO_ANSWER : SESSION_WORKS;
}
