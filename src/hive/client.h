/* Running HiveQL through Hive's own programs, beeline and hive. */
#pragma once

#include "base/arena.h"
#include "base/context.h"

/* Each may be NULL. With no URL, the program finds Hive by its own configuration. */
typedef struct {
    const char *home;
    const char *url, *user, *password, *keytab;
} hive_client;

/* Who we are to a server without Kerberos: HADOOP_USER_NAME, or the process's account. */
const char *hive_user_name(arena *memory, error *err);

typedef enum {
    HIVE_DONE,
    HIVE_REFUSED,  /* a statement failed, or none was sent */
    HIVE_IN_DOUBT, /* the client ended without Hive's verdict, so Hive may still be at work */
} hive_outcome;

/* Runs the statements up to the first that fails, and appends standard output to `printed`, unless
 * that is NULL. A missing table is ERROR_NOT_FOUND. The login reaches the program through memory,
 * never on its command line or in a file. */
hive_outcome hive_client_run(const context *job, const hive_client *client, slice script,
                             buffer *printed, error *err);
