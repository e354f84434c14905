#include "db/retry.h"

#include <math.h>

#include "base/config.h"

#define FIRST_PAUSE_SECONDS 0.1
#define LONGEST_PAUSE_SECONDS 5

static double pause_after(unsigned failures)
{
    return fmin(ldexp(FIRST_PAUSE_SECONDS, (int)failures), LONGEST_PAUSE_SECONDS);
}

typedef struct {
    int64_t retries;
    double login_seconds;
} patience;

static bool read_patience(const context *job, patience *found, error *err)
{
    *found = (patience){.retries = 3, .login_seconds = 60};
    return config_get_integer(job->config, "ladle.db.retries", &found->retries, err) &&
           config_get_seconds(job->config, "ladle.db.login.wait", 1, &found->login_seconds, err);
}

bool db_connect_patiently(const db_login *login, db_access access, const context *job, bool was_up,
                          db_connection **opened, error *err)
{
    patience allowed;
    *opened = NULL;
    if (!read_patience(job, &allowed, err))
        return false;
    double deadline = clock_seconds() + allowed.login_seconds;
    for (unsigned failures = 0; !db_connect(login, access, job, opened, err); failures++) {
        was_up |= err->kind == ERROR_BUSY;
        double left = deadline - clock_seconds();
        if (!was_up || (err->kind != ERROR_BUSY && err->kind != ERROR_PASSING) || left <= 0) {
            if (failures > 0 && left <= 0)
                error_context(err, "after trying for %g seconds", allowed.login_seconds);
            err->kind = err->kind == ERROR_PASSING ? ERROR_GENERAL : err->kind;
            return false;
        }
        if (failures == 0)
            log_warning(job, "%s; trying again for up to %g seconds", err->message,
                        allowed.login_seconds);
        if (!context_sleep(job, fmin(pause_after(failures), left), err))
            return false;
    }
    return true;
}

bool db_retry(const context *job, unsigned *retries, error *err)
{
    patience allowed;
    error later;
    if (err->kind != ERROR_PASSING || job->cancelled || !read_patience(job, &allowed, &later))
        return false;
    if (*retries >= allowed.retries)
        return *retries > 0 && error_context(err, "in the last of %u attempts", *retries + 1);
    log_warning(job, "%s; beginning again (retry %u of %lld)", err->message, ++*retries,
                (long long)allowed.retries);
    return context_sleep(job, pause_after(*retries), &later);
}
