/* The URL parameters of PostgreSQL's JDBC driver, as libpq's keywords. */
#include "db/login.h"
#include "db/postgres/connection.h"

#include <stdlib.h>
#include <unistd.h>

static const struct {
    const char *parameter, *keyword, *fallback;
} same_meaning[] = {
    {"sslrootcert", "sslrootcert", NULL},
    {"sslcert", "sslcert", NULL},
    {"sslkey", "sslkey", NULL},
    {"sslpassword", "sslpassword", NULL},
    {"options", "options", NULL},
    {"kerberosServerName", "krbsrvname", NULL},
    {"channelBinding", "channel_binding", NULL},
    {"ApplicationName", "application_name", "ladle"},
    {"loginTimeout", "connect_timeout", "30"},
    {"connectTimeout", "connect_timeout", NULL},
};

static const char *const acted_on[] = {"sslrootcert",      "sslcert",         "sslkey",
                                       "sslpassword",      "options",         "kerberosServerName",
                                       "channelBinding",   "ApplicationName", "loginTimeout",
                                       "connectTimeout",   "socketTimeout",   "ssl",
                                       "sslmode",          "sslfactory",      "gssEncMode",
                                       "targetServerType", "currentSchema",   NULL};

static const char *const refused[] = {"socketFactory", "sslhostnameverifier",
                                      "authenticationPluginClassName", NULL};

static bool choose_tls(const db_login *login, const char **mode, error *err)
{
    bool asked = false;
    const char *factory = db_parameter(login, "sslfactory");
    bool trusting = factory != NULL && text_ends_with(factory, ".NonValidatingFactory");
    if (factory != NULL && !trusting && !text_ends_with(factory, ".LibPQFactory")) {
        error_set(err, "Ladle cannot honour the URL parameter sslfactory=%s", factory);
        return error_hint(err, "use sslmode=verify-full and sslrootcert=FILE");
    }
    if (!db_parameter_bool(login, "ssl", &asked, err))
        return false;
    *mode = db_parameter(login, "sslmode");
    if (*mode == NULL && asked)
        *mode = trusting ? "require" : "verify-full";
    return true;
}

static const char *choose_server(const db_login *login)
{
    static const char *const pairs[][2] = {{"primary", "primary"},
                                           {"master", "primary"},
                                           {"secondary", "standby"},
                                           {"slave", "standby"},
                                           {"preferSecondary", "prefer-standby"},
                                           {"preferSlave", "prefer-standby"}};
    const char *wanted = db_parameter(login, "targetServerType");
    for (size_t i = 0; wanted != NULL && i < COUNT_OF(pairs); i++) {
        if (strcasecmp(wanted, pairs[i][0]) == 0)
            return pairs[i][1];
    }
    return NULL;
}

bool pg_check_login(const db_login *login, const context *job, error *err)
{
    const char *mode;
    int64_t seconds;
    return db_check_parameters(login, job, acted_on, refused, err) &&
           db_check_extra(login, job, (const char *[]){NULL}, err) &&
           db_parameter_count(login, "socketTimeout", &seconds, err) &&
           choose_tls(login, &mode, err);
}

static const char *joined(const text_list *list, arena *memory, error *err)
{
    buffer text = {0};
    for (size_t i = 0; i < list->count; i++)
        buffer_format(&text, "%s%s", i > 0 ? "," : "", list->items[i]);
    return arena_take(memory, &text, err);
}

static bool log_in(pg_connection *self, arena *memory, error *err)
{
    const db_login *login = self->base.login;
    const char *gss = db_parameter(login, "gssEncMode");
    enum { OWN = 9 };
    const char *keywords[OWN + COUNT_OF(same_meaning) + 1] = {"host",
                                                              "port",
                                                              "sslmode",
                                                              "dbname",
                                                              "user",
                                                              "password",
                                                              "client_encoding",
                                                              "gssencmode",
                                                              "target_session_attrs"};
    const char *values[COUNT_OF(keywords)] = {joined(&login->hosts, memory, err),
                                              joined(&login->ports, memory, err),
                                              NULL,
                                              login->database,
                                              login->user,
                                              login->password,
                                              "UTF8",
                                              gss != NULL && strcmp(gss, "allow") != 0 ? gss
                                                                                       : "disable",
                                              choose_server(login)};
    if (values[0] == NULL || values[1] == NULL || !choose_tls(login, &values[2], err))
        return false;
    for (size_t i = 0; i < COUNT_OF(same_meaning); i++) {
        const char *value = db_parameter(login, same_meaning[i].parameter);
        keywords[OWN + i] = same_meaning[i].keyword;
        values[OWN + i] = value != NULL ? value : same_meaning[i].fallback;
    }
    self->handle = PQconnectdbParams(keywords, values, false);
    if (PQstatus(self->handle) == CONNECTION_OK)
        return true;
    pg_fail(self, NULL, err);
    /* libpq keeps the error's code to itself here. */
    if (strstr(err->message, "too many") != NULL ||
        strstr(err->message, "connection slots") != NULL)
        err->kind = ERROR_BUSY;
    if (PQconnectionUsedPassword(self->handle) && strstr(err->message, "password") != NULL)
        return error_hint(err, "check --username and the password");
    return strstr(err->message, "Is the server running") != NULL &&
           error_hint(err, "check the host and the port in --connect");
}

/* The JDBC driver puts the session in the client's zone, which decides what a time in a query
 * means. */
static const char *local_zone_name(char *link, size_t size)
{
    const char *name = getenv("TZ");
    if (name == NULL) {
        ssize_t length = readlink("/etc/localtime", link, size - 1);
        link[length > 0 ? length : 0] = '\0';
        name = link;
    }
    name += name[0] == ':';
    const char *folder = strstr(name, "zoneinfo/");
    if (folder != NULL)
        return folder + strlen("zoneinfo/");
    return name[0] != '\0' && name[0] != '/' ? name : "UTC";
}

static void ignore_notice(void *state, const char *message)
{
    (void)state, (void)message;
}

bool pg_open(pg_connection *self, error *err)
{
    db_connection *db = &self->base;
    arena memory = {0};
    bool done = db_parameter_count(db->login, "socketTimeout", &self->read_seconds, err) &&
                log_in(self, &memory, err);
    arena_free(&memory);
    if (!done)
        return false;
    PQsetNoticeProcessor(self->handle, ignore_notice, NULL);
    if ((self->canceller = PQgetCancel(self->handle)) == NULL)
        return error_memory(err);
    char link[256];
    const char *path = db_parameter(db->login, "currentSchema");
    return db_query(db, NULL, err,
                    "SET DateStyle = ISO; SET extra_float_digits = 3; SET TimeZone = %T",
                    local_zone_name(link, sizeof link)) &&
           (path == NULL ||
            db_query(db, NULL, err, "SELECT set_config('search_path', %T, false)", path));
}
