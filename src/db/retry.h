/* Outlasting a database's passing faults. */
#pragma once

#include "db/db.h"

/* As db_connect, but keeps trying for up to ladle.db.login.wait while the server says that it is
 * full or not ready; and, if it `was_up` earlier in this run, also while it cannot be reached.
 * A failure is never ERROR_PASSING. */
bool db_connect_patiently(const db_login *login, db_access access, const context *job, bool was_up,
                          db_connection **opened, error *err);

/* Whether to begin again after this error: if it is a passing one, and fewer than ladle.db.retries
 * `retries` were made. If so, counts it, warns and pauses. Otherwise the error stands. */
bool db_retry(const context *job, unsigned *retries, error *err);
