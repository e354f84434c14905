#include "hive/call.h"

#include <math.h>

#define MAX_IDLE_SECONDS 30 /* firewalls drop idle connections without a word */
#define SECONDS_AFTER_TIMEOUT 20

thrift_writer *call_start(hive_call *self, hive_method called, arena *memory)
{
    *self = (hive_call){.method = called, .result.memory = memory};
    self->arguments = (thrift_writer){.bytes = &self->request, .protocol = THRIFT_BINARY};
    thrift_put_message(&self->arguments, THRIFT_CALL, called.name, 0);
    thrift_put_struct(&self->arguments, THRIFT_ITEM);
    return &self->arguments;
}

static bool read_exception(hive_call *self, error_kind kind, error *err)
{
    thrift_reader *from = &self->result.from;
    slice message = slice_of("no reason given");
    for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);)
        if (field.id == 1)
            message = thrift_get_bytes(from);
    const uint8_t *trace = message.length > 0 ? memchr(message.data, '\n', message.length) : NULL;
    if (trace != NULL)
        message = slice_between(message.data, trace);
    return error_set_kind(err, kind, "the metastore refused %s: %.*s", self->method.name,
                          SLICE_FORMAT(message));
}

static bool read_reply(hive_call *self, error *err)
{
    thrift_reader *from = &self->result.from;
    *from = thrift_reader_over(buffer_slice(&self->reply), THRIFT_BINARY);
    slice name;
    int32_t sequence;
    if (thrift_get_message(from, &name, &sequence) != THRIFT_REPLY)
        return read_exception(self, ERROR_GENERAL, err) ||
               (strstr(err->message, "Invalid method name") != NULL &&
                error_hint(err, "Ladle knows the metastores of Hive 2.3 to 4; load others through "
                                "Hive itself, with --hs2-url"));
    thrift_fields field = thrift_get_struct(from);
    if (!thrift_next_field(from, &field) || field.id == 0)
        return true;
    error_kind kind = field.id == self->method.not_found ? ERROR_NOT_FOUND
                      : field.id == self->method.exists  ? ERROR_EXISTS
                                                         : ERROR_GENERAL;
    return read_exception(self, kind, err);
}

bool call_end(hive_call *self, bool ok, error *err)
{
    buffer_free(&self->request);
    buffer_free(&self->reply);
    if (ok && self->result.out_of_memory)
        return error_memory(err);
    return ok && (!thrift_failed(&self->result.from) ||
                  error_set(err, "the metastore's reply to %s is malformed", self->method.name));
}

/* A metastore that has let the time run out gets little more of it, for the tidying up. */
static bool blame_server(metastore *store, error *err)
{
    hive_endpoint *endpoint = &store->endpoint;
    metastore_disconnect(store);
    error_prefix(err, "the metastore at %s", endpoint->uris.items[store->current]);
    store->current = (store->current + 1) % endpoint->uris.count;
    store->has_timed_out =
        endpoint->timeout > 0 && clock_seconds() - store->last_used >= endpoint->timeout;
    if (!store->has_timed_out)
        return false;
    endpoint->timeout = fmin(endpoint->timeout, SECONDS_AFTER_TIMEOUT);
    endpoint->connect_rounds = 1;
    return error_hint(err, "if it is only slow, raise hive.metastore.client.socket.timeout");
}

/* Fails only if no reply comes. */
static bool exchange(metastore *store, hive_call *self, error *err)
{
    store->last_used = clock_seconds();
    if (!hive_transport_exchange(&store->transport, buffer_slice(&self->request), &self->reply,
                                 err))
        return blame_server(store, err);
    log_detail(store->job, "the metastore answered %s in %.0f ms", self->method.name,
               (clock_seconds() - store->last_used) * 1000);
    return true;
}

static bool end_arguments(hive_call *self, error *err)
{
    thrift_put_end(&self->arguments);
    return buffer_check(&self->request, err);
}

/* Without Kerberos, the metastore makes folders as the user whom the client names. */
static bool send_user(metastore *store, error *err)
{
    hive_call request;
    thrift_writer *to = call_start(&request, (hive_method){.name = "set_ugi"}, NULL);
    thrift_put_text(to, 1, store->user);
    hive_encode_texts(to, 2, NULL, 0);
    bool ok =
        end_arguments(&request, err) && exchange(store, &request, err) && read_reply(&request, err);
    if (call_end(&request, ok, err))
        return true;
    metastore_disconnect(store);
    return error_hint(err, "if it demands Kerberos, set hive.metastore.sasl.enabled=true");
}

static bool connect_to_current(metastore *store, error *err)
{
    const hive_endpoint *endpoint = &store->endpoint;
    store->last_used = clock_seconds();
    if (!hive_transport_open(store->job, endpoint, endpoint->uris.items[store->current],
                             store->login, &store->transport, err))
        return blame_server(store, err);
    return !endpoint->send_user || send_user(store, err);
}

/* Keeps the error, unless the job is cancelled. */
static bool pause_after(const metastore *store, double seconds, error *err)
{
    if (!context_continues(store->job, err))
        return false;
    log_warning(store->job, "%s; trying again", err->message);
    return context_sleep(store->job, seconds, err);
}

static bool have_connection(metastore *store, error *err)
{
    const hive_endpoint *endpoint = &store->endpoint;
    if (store->transport.socket != NULL && clock_seconds() - store->last_used < MAX_IDLE_SECONDS &&
        !net_has_input(store->transport.socket))
        return true;
    metastore_disconnect(store);
    for (size_t tried = 1; !connect_to_current(store, err); tried++) {
        bool ends_round = tried % endpoint->uris.count == 0;
        if (ends_round && (int64_t)(tried / endpoint->uris.count) >= endpoint->connect_rounds) {
            err->kind = err->kind == ERROR_CANCELLED ? ERROR_CANCELLED : ERROR_GENERAL;
            return error_hint(err, "check hive.metastore.uris, and that the metastore runs");
        }
        if (!pause_after(store, ends_round ? endpoint->retry_delay : 0, err))
            return false;
    }
    return true;
}

/* A call that timed out is not repeated: the metastore may still be at it. */
bool call_perform(metastore *store, hive_call *self, error *err)
{
    if (!end_arguments(self, err))
        return false;
    for (int64_t retries = 0; have_connection(store, err); retries++) {
        if (exchange(store, self, err))
            return read_reply(self, err);
        err->kind = err->kind == ERROR_CANCELLED ? ERROR_CANCELLED : ERROR_GENERAL;
        if (store->has_timed_out || retries >= store->endpoint.call_retries ||
            !pause_after(store, store->endpoint.retry_delay, err))
            break;
        self->was_repeated = true;
    }
    return false;
}
