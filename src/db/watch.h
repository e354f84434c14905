/* Waiting for a server without waiting for ever. Silence alone does not tell a slow query from a
 * lost one, so after a long one the server is asked, on a second connection, what the session does.
 */
#pragma once

#include "db/db.h"

/* The longest that cancelling a query waits for the server. */
#define DB_CANCEL_SECONDS 2

typedef enum {
    SESSION_WORKS, /* or the server answers and cannot tell */
    SESSION_WAITS, /* for us, as we do for it */
    SESSION_GONE,
    SESSION_NO_ANSWER,
} session_state;

typedef struct {
    db_connection *db;
    /* A duplicate of the library's descriptor, or -1. The library closes its own on any failure,
     * and `cancel` must not hit whatever got that number next. */
    int socket;
    bool interruptible; /* whether a cancellation of the job ends a wait */
    bool established;   /* false during the login, and on a connection that serves another */
    double limit;       /* the longest silence in seconds, or 0 */
    double period;      /* of silence before each inquiry, or 0 */
    session_state (*inquire)(db_connection *db);
    double silence, inquired_at;
    bool suspected;
} db_watch;

/* Starts to watch a login that may be silent for `limit` seconds. */
bool db_watch_begin(db_watch *watch, db_connection *db, double limit, error *err);

/* A watch for a second connection that asks about the first, or with `cancels` ends its query. */
db_watch db_watch_aside(const db_watch *first, db_connection *db, bool cancels);

/* Has the system notice a machine that has gone. */
void db_keep_alive(int socket);

/* Does that, and takes a duplicate of the socket. */
bool db_watch_adopt(db_watch *watch, int socket, error *err);

/* Once logged in. `limit` is the URL's socketTimeout. */
void db_watch_establish(db_watch *watch, db_access access, double limit,
                        session_state (*inquire)(db_connection *db));

void db_watch_end(db_watch *watch);

/* Waits until the socket is ready for one of poll's events. A failure shuts the socket down. */
bool db_wait(db_watch *watch, int socket, short events, error *err);

/* The same, but returns after a moment in any case. `silence` is then above 0. */
bool db_wait_a_moment(db_watch *watch, int socket, short events, error *err);

/* For those who count `silence` themselves: whether to wait on, which may take an inquiry. */
bool db_bear_silence(db_watch *watch, error *err);
void db_end_silence(db_watch *watch);

/* What an inquiry has shown. `found` is a row of the server's name and whether the session waits
 * for its client, which is NULL if there is no such session. `server` is the first connection's. */
session_state db_judge_session(const db_rows *found, const char *server);

/* The same for an inquiry that failed. */
session_state db_judge_failure(const error *failure);
