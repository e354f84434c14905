#include "hive/transport.h"

#include <stdlib.h>

#include "base/thrift.h"
#include "hive/table.h"

#define DEFAULT_PORT 9083
#define MAX_REPLY ((size_t)256 << 20)
#define MAX_SASL_MESSAGE ((size_t)1 << 20)
#define CONNECT_SECONDS 20.0

enum { SASL_START = 1, SASL_OK, SASL_BAD, SASL_ERROR, SASL_COMPLETE };

/* Hive 3 gave each of the metastore's properties a second name. */
static const char *either(const config *site, const char *name, const char *old_name)
{
    return config_get(site, name, NULL) != NULL ? name : old_name;
}
#define PROPERTY(site, name) either(site, "metastore." name, "hive.metastore." name)

static bool parse_uri(const char *uri, arena *memory, net_target *target, error *err)
{
    bool valid = text_starts_with(uri, "thrift://");
    const char *host = uri + (valid ? strlen("thrift://") : 0);
    bool bracketed = *host == '[';
    host += bracketed;
    const char *rest = host + strcspn(host, bracketed ? "]" : ":/");
    slice name = slice_between(host, rest);
    rest += *rest == ']';
    long port = DEFAULT_PORT;
    if (*rest == ':') {
        char *end;
        port = strtol(rest + 1, &end, 10);
        rest = end;
    }
    if (!valid || name.length == 0 || port < 1 || port > UINT16_MAX || rest[*rest == '/'] != '\0')
        return error_set(err, "a metastore's URI has the form thrift://HOST:PORT");
    target->port = (int)port;
    target->host = arena_copy(memory, name, err);
    return target->host != NULL;
}

static bool refuse(const config *site, const char *name, error *err)
{
    (void)error_set(err, "Ladle cannot talk to a metastore with %s=%s", name,
                    config_get(site, name, ""));
    return error_hint(err, "load through Hive itself, with --hs2-url or -D hive.metastore.uris=");
}

static bool is_set_to_other(const config *site, const char *name, const char *usual)
{
    const char *value = config_get(site, name, "");
    return value[0] != '\0' && strcasecmp(value, usual) != 0;
}

static bool check_protocol(const config *site, error *err)
{
    const char *const usual[][2] = {
        {PROPERTY(site, "use.SSL"), "false"},
        {PROPERTY(site, "thrift.compact.protocol.enabled"), "false"},
        {PROPERTY(site, "client.thrift.transport.mode"), "binary"},
        {PROPERTY(site, "service.discovery.mode"), ""},
        {"metastore.catalog.default", "hive"},
    };
    for (size_t i = 0; i < COUNT_OF(usual); i++)
        if (is_set_to_other(site, usual[i][0], usual[i][1]))
            return refuse(site, usual[i][0], err);
    const char *login = PROPERTY(site, "client.auth.mode");
    return strcasecmp(config_get(site, login, ""), "PLAIN") != 0 || refuse(site, login, err);
}

/* The defaults are Hive's. */
static bool read_limits(const config *site, hive_endpoint *endpoint, error *err)
{
    int64_t allowed = -1;
    endpoint->timeout = 600;
    endpoint->retry_delay = 1;
    endpoint->connect_rounds = 3;
    endpoint->call_retries = 1;
    endpoint->batch = 300;
    if (!config_get_seconds(site, PROPERTY(site, "client.socket.timeout"), 1, &endpoint->timeout,
                            err) ||
        !config_get_seconds(site, PROPERTY(site, "client.connect.retry.delay"), 1,
                            &endpoint->retry_delay, err) ||
        !config_get_integer(site, PROPERTY(site, "connect.retries"), &endpoint->connect_rounds,
                            err) ||
        !config_get_integer(site, PROPERTY(site, "failure.retries"), &endpoint->call_retries,
                            err) ||
        !config_get_integer(site, PROPERTY(site, "batch.retrieve.max"), &endpoint->batch, err) ||
        !config_get_integer(site, PROPERTY(site, "limit.partition.request"), &allowed, err))
        return false;
    if (allowed >= 0 && allowed < endpoint->batch)
        endpoint->batch = allowed;
    return true;
}

bool hive_endpoint_read(const config *site, arena *memory, hive_endpoint *endpoint, error *err)
{
    const char *nulls =
        either(site, "metastore.default.partition.name", "hive.exec.default.partition.name");
    *endpoint = (hive_endpoint){.send_user = true,
                                .renames_null_partition =
                                    is_set_to_other(site, nulls, HIVE_DEFAULT_PARTITION)};
    const char *uris = either(site, "hive.metastore.uris", "metastore.thrift.uris");
    if (!text_list_split(&endpoint->uris, memory, config_get(site, uris, ""), ',', err))
        return false;
    if (endpoint->uris.count == 0)
        return true;
    bool secure = false;
    for (size_t i = 0; i < endpoint->uris.count; i++)
        if (!parse_uri(endpoint->uris.items[i], memory, &(net_target){0}, err))
            return false;
    if (!check_protocol(site, err) || !read_limits(site, endpoint, err) ||
        !config_get_bool(site, PROPERTY(site, "sasl.enabled"), &secure, err) ||
        !config_get_bool(site, PROPERTY(site, "execute.setugi"), &endpoint->send_user, err) ||
        !config_get_bool(site, PROPERTY(site, "thrift.framed.transport.enabled"), &endpoint->framed,
                         err))
        return false;
    if (!secure)
        return true;
    const char *principal = config_get(site, PROPERTY(site, "kerberos.principal"), "hive/_HOST");
    endpoint->principal = arena_copy(memory, slice_of(principal), err);
    endpoint->send_user = false;
    return endpoint->principal != NULL;
}

/* `status` is 0 for a frame of data. */
static bool send_frame(net_socket *socket, uint8_t status, slice payload, error *err)
{
    buffer frame = {0};
    if (status != 0)
        buffer_append_byte(&frame, status);
    buffer_append_be32(&frame, (uint32_t)payload.length);
    buffer_append_slice(&frame, payload);
    bool ok = buffer_check(&frame, err) && net_write(socket, buffer_slice(&frame), err);
    buffer_free(&frame);
    return ok;
}

static bool receive_challenge(net_socket *socket, uint8_t *status, buffer *challenge, error *err)
{
    challenge->length = 0;
    if (!net_read(socket, status, 1, err) ||
        !net_read_frame(socket, MAX_SASL_MESSAGE, challenge, err))
        return error_hint(err, "check that this metastore has hive.metastore.sasl.enabled=true");
    return *status == SASL_OK || *status == SASL_COMPLETE ||
           error_set(err, "it refused the Kerberos login: %.*s",
                     SLICE_FORMAT(buffer_slice(challenge)));
}

static bool negotiate(net_socket *socket, sasl_client *sasl, error *err)
{
    buffer challenge = {0}, response = {0};
    uint8_t status = SASL_OK;
    bool ok = send_frame(socket, SASL_START, slice_of("GSSAPI"), err);
    while (ok && status != SASL_COMPLETE && !sasl->complete) {
        response.length = 0;
        ok = sasl_step(sasl, buffer_slice(&challenge), &response, err) &&
             send_frame(socket, sasl->complete ? SASL_COMPLETE : SASL_OK, buffer_slice(&response),
                        err) &&
             receive_challenge(socket, &status, &challenge, err);
    }
    buffer_free(&challenge);
    buffer_free(&response);
    return ok && ((sasl->complete && status == SASL_COMPLETE) ||
                  error_set(err, "it ended the Kerberos login early"));
}

static bool log_in(hive_transport *self, const kerberos_login *login, const char *server,
                   error *err)
{
    sasl_client *sasl = NULL;
    unsigned levels = SASL_AUTHENTICATION | SASL_INTEGRITY | SASL_PRIVACY;
    if (server == NULL || !sasl_open_gssapi(login, server, levels, &sasl, err) ||
        !negotiate(self->socket, sasl, err)) {
        sasl_free(sasl);
        return false;
    }
    self->framed = !sasl_wraps(sasl);
    net_protect(self->socket, sasl);
    return true;
}

bool hive_transport_open(const context *job, const hive_endpoint *endpoint, const char *uri,
                         const kerberos_login *login, hive_transport *opened, error *err)
{
    *opened = (hive_transport){.framed = endpoint->framed};
    net_target target = {.connect_timeout = CONNECT_SECONDS,
                         .read_timeout = endpoint->timeout,
                         .write_timeout = endpoint->timeout};
    arena memory = {0};
    bool ok = parse_uri(uri, &memory, &target, err) &&
              net_connect(job, &target, &opened->socket, err) &&
              (endpoint->principal == NULL ||
               log_in(opened, login,
                      kerberos_principal_on(endpoint->principal, target.host, &memory, err), err));
    arena_free(&memory);
    if (!ok)
        hive_transport_close(opened);
    return ok;
}

/* An unframed message has no length: it is whole when it parses. */
static bool check_whole(slice received, bool *whole, error *err)
{
    thrift_reader from = thrift_reader_over(received, THRIFT_BINARY);
    slice name;
    int32_t sequence;
    (void)thrift_get_message(&from, &name, &sequence);
    (void)thrift_get_raw(&from);
    *whole = !thrift_failed(&from);
    if (from.malformed || received.data[0] != 0x80) {
        (void)error_set(err, "its reply is not in Thrift's binary protocol");
        return error_hint(err, "check the port, and hive.metastore.sasl.enabled");
    }
    return received.length <= MAX_REPLY ||
           error_set(err, "its reply is larger than %zu MiB", MAX_REPLY >> 20);
}

static bool receive_more(hive_transport *self, buffer *reply, error *err)
{
    if (self->framed)
        return net_read_frame(self->socket, MAX_REPLY, reply, err);
    bool ok = net_read_some(self->socket, reply, err);
    while (ok && reply->length <= MAX_REPLY && net_has_input(self->socket) &&
           reply->data[reply->length - 1] != THRIFT_STOP)
        ok = net_read_some(self->socket, reply, err);
    return ok;
}

bool hive_transport_exchange(hive_transport *self, slice request, buffer *reply, error *err)
{
    bool ok = self->framed ? send_frame(self->socket, 0, request, err)
                           : net_write(self->socket, request, err);
    reply->length = 0;
    for (bool whole = false; ok && !whole;)
        ok = receive_more(self, reply, err) &&
             (reply->length == 0 || check_whole(buffer_slice(reply), &whole, err));
    return ok;
}

void hive_transport_close(hive_transport *self)
{
    net_close(self->socket);
    *self = (hive_transport){0};
}
