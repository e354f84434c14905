/* Reaching a server: TLS and the login exchange. */
#include <dlfcn.h>
#include <errmsg.h>
#include <mysqld_error.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "db/login.h"
#include "db/mysql/packets.h"

/* The connector calls back during a login, and does not say for which. */
static _Thread_local my_connection *logging_in;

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

/* Stands in for OpenSSL's function. The connector has it parse all of the system's authorities for
 * each connection that verifies nothing, which takes longer than a small import. */
__attribute__((visibility("default"))) int SSL_CTX_set_default_verify_paths(SSL_CTX *tls)
{
    if (logging_in != NULL && logging_in->settings.tls < TLS_VERIFY_CA)
        return 1;
    int (*original)(SSL_CTX *);
    *(void **)&original = dlsym(RTLD_NEXT, __func__);
    return original != NULL && original(tls);
}

/* Looks at the server's first packet, and leaves it for the connector to read. */
static bool peek_at_greeting(my_connection *self, int socket, bool *offers_tls)
{
    uint8_t bytes[512];
    if (!db_wait(&self->watch, socket, POLLIN, &self->why_lost))
        return false;
    ssize_t got = recv(socket, bytes, sizeof bytes, MSG_PEEK | MSG_DONTWAIT);
    cursor packet = cursor_over((slice){bytes, got > 0 ? (size_t)got : 0});
    cursor_take(&packet, PACKET_HEADER_BYTES + 1); /* and the protocol's version */
    while (cursor_byte(&packet) != '\0')           /* the server's version */
        continue;
    cursor_take(&packet, 4 + 8 + 1); /* the session's number, and half of the challenge */
    *offers_tls = cursor_le16(&packet) & CLIENT_SSL;
    return true;
}

/* The connector sends the credentials in the clear if the server offers no TLS, unless it is to
 * check the host's name. So that check is on until the greeting is known to offer TLS. */
static bool must_see_greeting(const my_connection *self)
{
    return (self->settings.tls == TLS_REQUIRED || self->settings.tls == TLS_VERIFY_CA) &&
           db_parameter(self->base.login, "localSocket") == NULL;
}

static int wait_in_login(my_socket socket, my_bool reading, int timeout)
{
    (void)timeout;
    my_connection *self = logging_in;
    self->why_lost.message[0] = '\0'; /* from another address of the host */
    if (!db_wait(&self->watch, socket, reading ? POLLIN : POLLOUT, &self->why_lost))
        return 0;
    if (self->handle->net.pvio != NULL) /* else this was the wait for the connection itself */
        return 1;
    int failure = 0; /* which the connector would report as "in progress" */
    if (getsockopt(socket, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure}) == 0 &&
        failure != 0) {
        error_fill(&self->why_lost, ERROR_PASSING, failure, "cannot reach the server");
        return error_hint(&self->why_lost, DB_HINT_ADDRESS);
    }
    if (!must_see_greeting(self))
        return 1;
    bool offers_tls = false;
    return peek_at_greeting(self, socket, &offers_tls) &&
           mysql_options(self->handle, MYSQL_OPT_SSL_VERIFY_SERVER_CERT, &(my_bool){!offers_tls}) ==
               0;
}

static bool set_tls_options(my_connection *self)
{
    const my_settings *settings = &self->settings;
    MYSQL *handle = self->handle;
    if (settings->tls == TLS_OFF)
        return true;
    const char *versions = db_parameter(self->base.login, "tlsVersions");
    versions = versions != NULL ? versions : db_parameter(self->base.login, "enabledTLSProtocols");
    my_bool on = true, check_host = settings->tls == TLS_VERIFY_HOST || must_see_greeting(self);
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
    /* The watch keeps the time. This only brings a wait inside TLS back to it. */
    unsigned connect_seconds = 1;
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
           mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, wait_in_login) == 0 &&
           mysql_options(handle, MYSQL_OPT_MAX_ALLOWED_PACKET, &largest_packet) == 0 &&
           mysql_options(handle, MYSQL_OPT_LOCAL_INFILE, &loads) == 0 &&
           (!self->settings.compress || mysql_options(handle, MYSQL_OPT_COMPRESS, NULL) == 0) &&
           set_tls_options(self);
}

static bool refuse_plain(error *err)
{
    return error_set(err, "the URL requires TLS, and the server does not offer it");
}

static bool explain_login(my_connection *self, error *err)
{
    /* Where TLS is wanted, the connector wraps what a server says in place of its greeting. */
    static const char wrapping[] = "cannot be verified: ";
    const char *message = mysql_error(self->handle), *wrapped = strstr(message, wrapping);
    if (wrapped != NULL) {
        char *words;
        unsigned own_code = (unsigned)strtoul(wrapped + strlen(wrapping), &words, 10);
        return my_fail_with(own_code, words + strspn(words, " -"), err);
    }
    unsigned code = mysql_errno(self->handle);
    if (code != CR_SSL_CONNECTION_ERROR || self->why_lost.message[0] != '\0') {
        my_fail(self, err);
        if (code == ER_BAD_DB_ERROR || code == ER_DBACCESS_DENIED_ERROR)
            return error_hint(err, "list-databases, with none in the URL, shows those there are");
        return code == ER_ACCESS_DENIED_ERROR ? db_hint_password(self->base.login, err)
                                              : code >= CR_MIN_ERROR && code <= CR_SERVER_LOST &&
                                                    error_hint(err, DB_HINT_ADDRESS);
    }
    if (!(self->handle->server_capabilities & CLIENT_SSL))
        return refuse_plain(err);
    if (strstr(message, "eof") != NULL || strstr(message, "reset") != NULL)
        return my_fail(self, err);
    error_set(err, "%s", message);
    return error_hint(err, "serverSslCert=FILE in the URL names the authority to trust; it must "
                           "be a PEM file, which keytool -exportcert -rfc makes of a key store");
}

static void start_library(void)
{
    mysql_library_init(0, NULL, NULL); /* if this fails, so does mysql_init */
}

bool my_log_in(my_connection *self, db_access access, error *err)
{
    static pthread_once_t started = PTHREAD_ONCE_INIT;
    pthread_once(&started, start_library);
    const db_login *login = self->base.login;
    my_log_out(self);
    self->handle = mysql_init(NULL);
    if (self->handle == NULL || !set_options(self, access))
        return error_memory(err);
    const char *port = login->ports.items[self->host_index];
    logging_in = self;
    bool done = mysql_real_connect(self->handle, login->hosts.items[self->host_index], login->user,
                                   login->password != NULL ? login->password : "",
                                   login->schema != NULL ? login->schema : login->database,
                                   *port != '\0' ? (unsigned)strtoul(port, NULL, 10) : 3306,
                                   db_parameter(login, "localSocket"),
                                   CLIENT_FOUND_ROWS | CLIENT_MULTI_STATEMENTS);
    logging_in = NULL;
    if (!done)
        return explain_login(self, err);
    return my_watch_link(self, err) &&
           (self->settings.tls < TLS_REQUIRED || mysql_get_ssl_cipher(self->handle) != NULL ||
            refuse_plain(err));
}

void my_log_out(my_connection *self)
{
    /* Its farewell is not worth a wait. */
    self->watch.inquire = NULL;
    if (self->watch.established)
        self->watch.limit = 0.1;
    mysql_close(self->handle);
    self->handle = NULL;
    self->why_lost.message[0] = '\0';
    db_watch_end(&self->watch);
}
