#include "db/mysql/connection.h"

#include <errmsg.h>
#include <mysqld_error.h>
#include <openssl/x509.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "db/socket.h"

static const db_dialect dialect = {
    .quote_open = '`',
    .quote_close = '`',
    .backslash_escapes = true,
    .mysql_comments = true,
    .session_clock = true,
    .no_limit = "LIMIT 18446744073709551615",
    .now = "SELECT NOW(6)",
    .list_databases = "SELECT SCHEMA_NAME FROM INFORMATION_SCHEMA.SCHEMATA ORDER BY 1",
};

bool my_fail_with(unsigned code, const char *message, error *err)
{
    error_set(err, "%s", message);
    switch (code) {
    case ER_CON_COUNT_ERROR:
    case ER_TOO_MANY_USER_CONNECTIONS:
    case ER_USER_LIMIT_REACHED:
        err->kind = ERROR_BUSY;
        return false;
    case ER_NO_SUCH_TABLE:
        err->kind = ERROR_NOT_FOUND;
        return error_hint(err, "list-tables shows the tables that there are");
    case ER_ACCESS_DENIED_ERROR:
        return error_hint(err, "check --username and the password");
    case CR_CONNECTION_ERROR:
    case CR_CONN_HOST_ERROR:
    case CR_UNKNOWN_HOST:
        return error_hint(err,
                          "check the host and the port in --connect, and that the server runs");
    case CR_SSL_CONNECTION_ERROR:
        if (strstr(message, "eof") != NULL || strstr(message, "reset") != NULL)
            return error_set(err, "lost the connection to the server");
        return error_hint(err,
                          "serverSslCert=FILE in the URL names the authority to trust; it must "
                          "be a PEM file, which keytool -exportcert -rfc makes of a key store");
    default:
        return false;
    }
}

bool my_fail(my_connection *self, error *err)
{
    return my_fail_with(mysql_errno(self->handle), mysql_error(self->handle), err);
}

/* The server may ask for any local file. A loader puts its own stream here for one statement. */
static int refuse_file(void **state, const char *name, void *user)
{
    (void)name;
    *state = user;
    return 1;
}

static int read_nothing(void *state, char *into, unsigned length)
{
    (void)state, (void)into, (void)length;
    return -1;
}

static void end_nothing(void *state)
{
    (void)state;
}

static int explain_refusal(void *state, char *into, unsigned length)
{
    (void)state;
    snprintf(into, length, "Ladle does not send local files to the server");
    return CR_UNKNOWN_ERROR;
}

static bool set_tls_options(MYSQL *handle, const db_login *login, const my_settings *settings)
{
    if (settings->tls == TLS_OFF)
        return true;
    const char *versions = db_parameter(login, "tlsVersions");
    versions = versions != NULL ? versions : db_parameter(login, "enabledTLSProtocols");
    my_bool on = true, check_host = settings->tls == TLS_VERIFY_HOST;
    /* The connector verifies the chain whenever it is given an authority. */
    bool verify = settings->tls >= TLS_VERIFY_CA, own = settings->authority_file != NULL;
    return mysql_options(handle, MYSQL_OPT_SSL_ENFORCE, &on) == 0 &&
           mysql_options(handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &check_host) == 0 &&
           (versions == NULL || mysql_options(handle, MARIADB_OPT_TLS_VERSION, versions) == 0) &&
           mysql_ssl_set(handle, settings->key_file, settings->certificate_file,
                         verify ? settings->authority_file : NULL,
                         verify && !own ? X509_get_default_cert_dir() : NULL, NULL) == 0;
}

static bool set_options(my_connection *self, db_access access)
{
    MYSQL *handle = self->handle;
    unsigned connect_seconds = (unsigned)(self->settings.connect_milliseconds + 999) / 1000;
    unsigned read_seconds = (unsigned)(self->settings.read_milliseconds + 999) / 1000;
    unsigned loads = access == DB_READ_WRITE;
    unsigned protocol = db_parameter(self->base.login, "localSocket") != NULL
                            ? MYSQL_PROTOCOL_SOCKET
                            : MYSQL_PROTOCOL_TCP;
    size_t largest_packet = VALUE_MAX_BYTES;
    mysql_set_local_infile_handler(handle, refuse_file, read_nothing, end_nothing, explain_refusal,
                                   NULL);
    return mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4") == 0 &&
           mysql_options(handle, MYSQL_OPT_PROTOCOL, &protocol) == 0 &&
           mysql_options(handle, MYSQL_OPT_CONNECT_TIMEOUT, &connect_seconds) == 0 &&
           mysql_options(handle, MYSQL_OPT_READ_TIMEOUT, &read_seconds) == 0 &&
           mysql_options(handle, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet) == 0 &&
           mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &loads) == 0 &&
           (!self->settings.compress || mysql_options(handle, MYSQL_OPT_COMPRESS, NULL) == 0) &&
           set_tls_options(handle, self->base.login, &self->settings);
}

static bool log_in(my_connection *self, db_access access, error *err)
{
    const db_login *login = self->base.login;
    mysql_close(self->handle);
    self->handle = mysql_init(NULL);
    if (self->handle == NULL || !set_options(self, access))
        return error_memory(err);
    const char *port = login->ports.items[self->host_index];
    if (mysql_real_connect(self->handle, login->hosts.items[self->host_index], login->user,
                           login->password != NULL ? login->password : "",
                           login->schema != NULL ? login->schema : login->database,
                           *port != '\0' ? (unsigned)strtoul(port, NULL, 10) : 3306,
                           db_parameter(login, "localSocket"),
                           CLIENT_FOUND_ROWS | CLIENT_MULTI_RESULTS) == NULL)
        return my_fail(self, err);
    if (self->settings.tls >= TLS_REQUIRED && mysql_get_ssl_cipher(self->handle) == NULL)
        return error_set(err, "the URL requires TLS, and the server does not offer it");
    self->session_id = mysql_thread_id(self->handle);
    self->socket = mysql_get_socket(self->handle);
    db_watch_peer(self->socket);
    return true;
}

static bool set_up_session(my_connection *self, db_access access, error *err)
{
    db_connection *db = &self->base;
    const char *variables = db_parameter(db->login, "sessionVariables");
    const char *collation = db_parameter(db->login, "connectionCollation");
    const char *zone = db_parameter(db->login, "connectionTimeZone");
    zone = zone != NULL ? zone : db_parameter(db->login, "serverTimezone");
    bool force_zone = false;
    /* A slow target must not make the server give up, nor a site's default cut the rows short. */
    return db_query(db, NULL, err,
                    "SET NAMES utf8mb4, autocommit = 1, net_write_timeout = 86400, "
                    "net_read_timeout = 86400, sql_select_limit = 18446744073709551615") &&
           (access == DB_READ_WRITE ||
            db_query(db, NULL, err, "SET SESSION TRANSACTION READ ONLY")) &&
           (collation == NULL ||
            db_query(db, NULL, err, "SET collation_connection = %T", collation)) &&
           db_parameter_bool(db->login, "forceConnectionTimeZoneToSession", &force_zone, err) &&
           (!force_zone || zone == NULL ||
            db_query(db, NULL, err, "SET time_zone = %T",
                     strcmp(zone, "UTC") == 0 ? "+00:00" : zone)) &&
           (variables == NULL || db_query(db, NULL, err, "SET SESSION %s", variables));
}

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL); /* if this fails, so does mysql_init */
}

static bool my_connect(const db_login *login, db_access access, const context *job,
                       db_connection **opened, error *err)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_library);
    my_connection *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->base = (db_connection){login->driver, &dialect, login, job, 0};
    *opened = &self->base;
    if (!my_read_settings(login, &self->settings, err))
        return false;
    while (!log_in(self, access, err)) {
        if (++self->host_index == login->hosts.count)
            return false;
    }
    return set_up_session(self, access, err);
}

static void my_close(db_connection *db)
{
    my_connection *self = (my_connection *)db;
    mysql_close(self->handle); /* first, so that an unfinished result is not read to its end */
    my_end_statement(self);
    buffer_free(&self->received);
    free(self);
}

static void my_cancel(db_connection *db)
{
    my_connection *self = (my_connection *)db;
    shutdown(self->socket, SHUT_RDWR);
    /* A server that is sorting or waiting would not notice that for a long time. */
    db_connection constants = {db->driver, db->dialect, db->login, db->job, 0};
    my_connection other = {constants, .settings = self->settings, .host_index = self->host_index};
    other.settings.connect_milliseconds = other.settings.read_milliseconds = 2000;
    char sql[64];
    error ignored;
    snprintf(sql, sizeof sql, "KILL QUERY %lu", self->session_id);
    if (log_in(&other, DB_READ_ONLY, &ignored))
        mysql_query(other.handle, sql);
    mysql_close(other.handle);
}

static bool announce_columns(MYSQL_RES *result, db_listener *listener, arena *memory, error *err)
{
    size_t count = mysql_num_fields(result);
    const char **names = arena_array(memory, count, sizeof *names, err);
    size_t *widths = arena_array(memory, count, sizeof *widths, err);
    for (size_t i = 0; names != NULL && widths != NULL && i < count; i++) {
        const MYSQL_FIELD *each = mysql_fetch_field_direct(result, (unsigned)i);
        names[i] = each->name;
        widths[i] = each->charsetnr == MY_BINARY_CHARSET ? each->length : each->length / 4;
    }
    return names != NULL && widths != NULL &&
           listener->columns(listener, names, widths, count, err);
}

static bool deliver(my_connection *self, MYSQL_RES *result, db_listener *listener, error *err)
{
    arena memory = {0};
    size_t count = mysql_num_fields(result);
    slice *values = arena_array(&memory, count, sizeof *values, err);
    bool done = values != NULL && (listener == NULL || listener->columns == NULL ||
                                   announce_columns(result, listener, &memory, err));
    for (MYSQL_ROW row; done && (row = mysql_fetch_row(result)) != NULL;) {
        const unsigned long *lengths = mysql_fetch_lengths(result);
        for (size_t i = 0; i < count; i++)
            values[i] = (slice){(const uint8_t *)row[i], lengths[i]};
        done = listener == NULL || listener->row(listener, values, count, err);
    }
    arena_free(&memory);
    return done && (mysql_errno(self->handle) == 0 || my_fail(self, err));
}

static bool my_execute(db_connection *db, const char *sql, db_listener *listener, error *err)
{
    my_connection *self = (my_connection *)db;
    int status = mysql_query(self->handle, sql) == 0 ? 0 : 1;
    for (; status == 0; status = mysql_next_result(self->handle)) {
        MYSQL_RES *result = mysql_use_result(self->handle);
        if (result == NULL && mysql_field_count(self->handle) > 0)
            break;
        bool done = result == NULL || deliver(self, result, listener, err);
        mysql_free_result(result);
        if (!done)
            return false;
        db->affected_rows = (int64_t)mysql_affected_rows(self->handle);
    }
    return status < 0 || my_fail(self, err);
}

static void my_quote_text(db_connection *db, slice text, buffer *sql)
{
    bool plain = ((my_connection *)db)->handle->server_status & SERVER_STATUS_NO_BACKSLASH_ESCAPES;
    db_enclose(text, '\'', '\'', plain ? '\0' : '\\', sql);
}

const db_driver mysql_driver = {
    .name = "mysql",
    .prefixes = {"jdbc:mysql:", "jdbc:mariadb:"},
    .parse_url = my_parse_url,
    .check_login = my_check_login,
    .connect = my_connect,
    .close = my_close,
    .cancel = my_cancel,
    .execute = my_execute,
    .quote_text = my_quote_text,
    .list_tables = my_list_tables,
    .find_table = my_find_table,
    .describe = my_describe,
    .estimate = my_estimate,
    .begin_read = my_begin_read,
    .select_as = my_select_as,
    .start = my_start,
    .next = my_next,
};
