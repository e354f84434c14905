#include "hive/metastore.h"

#include <stdlib.h>

#include "hive/client.h"
#include "hive/objects.h"

#define MAX_IDLE_SECONDS 30  /* firewalls drop idle connections without a word */
#define INSERT_ONLY_TABLES 2 /* a capability: without it, such a table cannot even be looked at */

struct metastore {
    const context *job;
    hive_endpoint endpoint;
    kerberos_login *login;
    const char *user;
    size_t current; /* of the URIs */
    hive_transport transport;
    double last_used;
    arena memory;
};

/* What a call may answer: the ids of the two exceptions that callers tell apart, or 0. */
typedef struct {
    const char *name;
    int not_found, exists;
} method;

typedef struct {
    method method;
    buffer request, reply;
    thrift_writer arguments;
    hive_decoder result; /* after a call that returns a value, it stands before that */
} call;

static thrift_writer *call_start(call *self, method called, arena *memory)
{
    *self = (call){.method = called, .result.memory = memory};
    self->arguments = (thrift_writer){.bytes = &self->request, .protocol = THRIFT_BINARY};
    thrift_put_message(&self->arguments, THRIFT_CALL, called.name, 0);
    thrift_put_struct(&self->arguments, THRIFT_ITEM);
    return &self->arguments;
}

/* Starts a call whose first two arguments name the table. */
static thrift_writer *call_start_on(call *self, method called, const hive_table *table,
                                    arena *memory)
{
    thrift_writer *to = call_start(self, called, memory);
    thrift_put_text(to, 1, table->database);
    thrift_put_text(to, 2, table->name);
    return to;
}

static bool read_exception(call *self, error_kind kind, error *err)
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

static bool read_reply(call *self, error *err)
{
    thrift_reader *from = &self->result.from;
    *from = thrift_reader_over(buffer_slice(&self->reply), THRIFT_BINARY);
    slice name;
    int32_t sequence;
    if (thrift_get_message(from, &name, &sequence) != THRIFT_REPLY)
        return read_exception(self, ERROR_GENERAL, err);
    thrift_fields field = thrift_get_struct(from);
    if (!thrift_next_field(from, &field) || field.id == 0)
        return true;
    error_kind kind = field.id == self->method.not_found ? ERROR_NOT_FOUND
                      : field.id == self->method.exists  ? ERROR_EXISTS
                                                         : ERROR_GENERAL;
    return read_exception(self, kind, err);
}

static bool exchange(metastore *store, call *self, error *err)
{
    thrift_put_end(&self->arguments);
    if (!buffer_check(&self->request, err))
        return false;
    if (hive_transport_exchange(&store->transport, buffer_slice(&self->request), &self->reply,
                                err)) {
        log_detail(store->job, "the metastore answered %s in %.0f ms", self->method.name,
                   (clock_seconds() - store->last_used) * 1000);
        return read_reply(self, err);
    }
    metastore_disconnect(store);
    return error_context(err, "the metastore at %s", store->endpoint.uris.items[store->current]);
}

/* Frees the call. Returns whether it succeeded and its result could be read. */
static bool call_end(call *self, bool ok, error *err)
{
    buffer_free(&self->request);
    buffer_free(&self->reply);
    if (ok && self->result.out_of_memory)
        return error_memory(err);
    return ok && (!thrift_failed(&self->result.from) ||
                  error_set(err, "the metastore's reply to %s is malformed", self->method.name));
}

/* Without Kerberos, the metastore makes folders as the user whom the client names. */
static bool send_user(metastore *self, error *err)
{
    call request;
    thrift_writer *to = call_start(&request, (method){.name = "set_ugi"}, NULL);
    thrift_put_text(to, 1, self->user);
    hive_encode_texts(to, 2, NULL, 0);
    if (call_end(&request, exchange(self, &request, err), err))
        return true;
    metastore_disconnect(self);
    return error_hint(err, "if it demands Kerberos, set hive.metastore.sasl.enabled=true");
}

static bool connect_to_any(metastore *self, error *err)
{
    const text_list *uris = &self->endpoint.uris;
    for (size_t tried = 0; tried < uris->count; tried++) {
        if (tried > 0) {
            log_warning(self->job, "%s; trying the next", err->message);
            self->current = (self->current + 1) % uris->count;
        }
        const char *uri = uris->items[self->current];
        if (!hive_transport_open(self->job, &self->endpoint, uri, self->login, &self->transport,
                                 err))
            error_prefix(err, "the metastore at %s", uri);
        else if (!self->endpoint.send_user || send_user(self, err))
            return true;
        if (err->kind == ERROR_CANCELLED)
            return false;
    }
    err->kind = ERROR_GENERAL;
    return error_hint(err, "check hive.metastore.uris");
}

static bool perform(metastore *self, call *request, error *err)
{
    double now = clock_seconds();
    if (self->transport.socket != NULL &&
        (now - self->last_used > MAX_IDLE_SECONDS || net_has_input(self->transport.socket)))
        metastore_disconnect(self);
    self->last_used = now;
    return (self->transport.socket != NULL || connect_to_any(self, err)) &&
           exchange(self, request, err);
}

/* For a call whose result does not matter. */
static bool perform_and_end(metastore *self, call *request, error *err)
{
    return call_end(request, perform(self, request, err), err);
}

static bool identify(metastore *self, error *err)
{
    if (self->endpoint.principal == NULL)
        return (self->user = hive_user_name(&self->memory, err)) != NULL;
    if (!kerberos_login_open(&self->login, err))
        return error_context(err, "the metastore demands Kerberos");
    const char *principal = kerberos_principal(self->login);
    slice short_name = slice_between(principal, principal + strcspn(principal, "/@"));
    return (self->user = arena_copy(&self->memory, short_name, err)) != NULL;
}

bool metastore_open(const context *job, const config *site, metastore **opened, error *err)
{
    *opened = NULL;
    metastore *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->job = job;
    bool ok = hive_endpoint_read(site, &self->memory, &self->endpoint, err);
    if (ok && self->endpoint.uris.count > 0 && (ok = identify(self, err)))
        *opened = self;
    else
        metastore_close(self);
    return ok;
}

void metastore_disconnect(metastore *self)
{
    hive_transport_close(&self->transport);
}

void metastore_close(metastore *self)
{
    if (self == NULL)
        return;
    metastore_disconnect(self);
    kerberos_login_close(self->login);
    arena_free(&self->memory);
    free(self);
}

bool metastore_database_location(metastore *self, const char *database, arena *memory,
                                 const char **location, error *err)
{
    call request;
    thrift_put_text(call_start(&request, (method){"get_database", 1, 0}, memory), 1, database);
    *location = NULL;
    bool ok = perform(self, &request, err);
    thrift_reader *from = &request.result.from;
    if (ok)
        for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);)
            if (field.id == 3)
                *location = hive_decode_text(&request.result);
    if (call_end(&request, ok, err))
        return *location != NULL || error_set(err, "Hive database %s has no location", database);
    if (err->kind != ERROR_NOT_FOUND)
        return false;
    (void)error_set(err, "Hive has no database %s", database);
    return error_hint(err, "create it first, with CREATE DATABASE");
}

bool metastore_get_table(metastore *self, const char *database, const char *name, arena *memory,
                         hive_table *table, bool *found, error *err)
{
    call request;
    thrift_writer *to = call_start(&request, (method){"get_table_req", 2, 0}, memory);
    thrift_put_struct(to, 1);
    thrift_put_text(to, 1, database);
    thrift_put_text(to, 2, name);
    thrift_put_struct(to, 3);
    thrift_put_list(to, 1, THRIFT_I32, 1);
    thrift_put_i32(to, THRIFT_ITEM, INSERT_ONLY_TABLES);
    thrift_put_end(to);
    thrift_put_end(to);
    *found = false;
    bool ok = perform(self, &request, err);
    thrift_reader *from = &request.result.from;
    if (ok) {
        for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);) {
            if (field.id == 1) {
                hive_decode_table(&request.result, table);
                *found = true;
            }
        }
    }
    return call_end(&request, ok, err) || err->kind == ERROR_NOT_FOUND;
}

/* Keeps the metastore from replacing our statistics with its own, which have no rows. */
static void put_keep_statistics(thrift_writer *to, int id)
{
    thrift_put_struct(to, id);
    thrift_put_map(to, 1, THRIFT_BYTES, THRIFT_BYTES, 1);
    thrift_put_text(to, THRIFT_ITEM, "DO_NOT_UPDATE_STATS");
    thrift_put_text(to, THRIFT_ITEM, "true");
    thrift_put_end(to);
}

bool metastore_create_table(metastore *self, const hive_table *table, error *err)
{
    call request;
    method create = {.name = "create_table_with_environment_context", .exists = 1};
    thrift_writer *to = call_start(&request, create, NULL);
    hive_encode_new_table(to, 1, table, self->user);
    put_keep_statistics(to, 2);
    return perform_and_end(self, &request, err);
}

bool metastore_drop_table(metastore *self, const hive_table *table, bool with_files, error *err)
{
    call request;
    thrift_writer *to = call_start_on(&request, (method){"drop_table", 1, 0}, table, NULL);
    thrift_put_bool(to, 3, with_files);
    return perform_and_end(self, &request, err) || err->kind == ERROR_NOT_FOUND;
}

bool metastore_partition_names(metastore *self, const hive_table *table, const text_list *values,
                               arena *memory, text_list *names, error *err)
{
    call request;
    method list = {.name = values != NULL ? "get_partition_names_ps" : "get_partition_names"};
    thrift_writer *to = call_start_on(&request, list, table, memory);
    if (values != NULL)
        hive_encode_texts(to, 3, values->items, values->count);
    thrift_put_i16(to, values != NULL ? 4 : 3, -1);
    bool ok = perform(self, &request, err);
    if (ok)
        hive_decode_texts(&request.result, names);
    return call_end(&request, ok, err);
}

/* The metastore answers in an order of its own. */
static bool file_by_name(const hive_table *table, const hive_entry *entry, const char *const *names,
                         size_t count, hive_entry *entries, error *err)
{
    if (entry->values.count != table->keys.count || entry->storage.location == NULL)
        return error_set(err, "the metastore sent a partition without its values or location");
    buffer name = {0};
    for (size_t i = 0; i < table->keys.count; i++)
        hive_partition_append(&name, table->keys.items[i].name, slice_of(entry->values.items[i]));
    const char *text = buffer_text(&name, err);
    size_t index = 0;
    while (text != NULL && index < count && strcmp(names[index], text) != 0)
        index++;
    bool ok = text != NULL &&
              (index < count ||
               error_set(err, "the metastore sent partition %s in place of another", text));
    if (ok)
        entries[index] = *entry;
    buffer_free(&name);
    return ok;
}

static bool get_some_partitions(metastore *self, const hive_table *table, const char *const *names,
                                size_t count, arena *memory, hive_entry *entries, error *err)
{
    call request;
    method get = {.name = "get_partitions_by_names"};
    hive_encode_texts(call_start_on(&request, get, table, memory), 3, names, count);
    bool ok = perform(self, &request, err);
    thrift_reader *from = &request.result.from;
    if (ok) {
        for (thrift_items items = thrift_get_list(from); ok && thrift_next_item(from, &items);) {
            hive_entry entry;
            hive_decode_partition(&request.result, &entry);
            ok = thrift_failed(from) || file_by_name(table, &entry, names, count, entries, err);
        }
    }
    return call_end(&request, ok, err);
}

static size_t batch_length(size_t first, size_t count)
{
    return count - first < METASTORE_BATCH ? count - first : METASTORE_BATCH;
}

bool metastore_get_partitions(metastore *self, const hive_table *table, const text_list *names,
                              arena *memory, hive_entry **entries, error *err)
{
    *entries = arena_array(memory, names->count + 1, sizeof **entries, err);
    bool ok = *entries != NULL;
    for (size_t first = 0; ok && first < names->count; first += METASTORE_BATCH)
        ok = get_some_partitions(self, table, names->items + first,
                                 batch_length(first, names->count), memory, *entries + first, err);
    return ok;
}

static void put_entries(thrift_writer *to, int id, const hive_table *table,
                        const hive_entry *entries, size_t count)
{
    thrift_put_list(to, id, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++)
        hive_encode_entry(to, THRIFT_ITEM, table, &entries[i]);
}

bool metastore_add_partitions(metastore *self, const hive_table *table, const hive_entry *entries,
                              size_t count, error *err)
{
    bool ok = true;
    for (size_t first = 0; ok && first < count; first += METASTORE_BATCH) {
        call request;
        put_entries(call_start(&request, (method){"add_partitions", 0, 2}, NULL), 1, table,
                    entries + first, batch_length(first, count));
        ok = perform_and_end(self, &request, err);
    }
    return ok;
}

bool metastore_alter(metastore *self, const hive_table *table, const hive_entry *entries,
                     size_t count, error *err)
{
    bool is_table = table->keys.count == 0, ok = true;
    method alter = {.name = is_table ? "alter_table_with_environment_context"
                                     : "alter_partitions_with_environment_context"};
    for (size_t first = 0; ok && first < count; first += METASTORE_BATCH) {
        call request;
        thrift_writer *to = call_start_on(&request, alter, table, NULL);
        if (is_table)
            hive_encode_entry(to, 3, table, entries);
        else
            put_entries(to, 3, table, entries + first, batch_length(first, count));
        put_keep_statistics(to, 4);
        ok = perform_and_end(self, &request, err);
    }
    return ok;
}

bool metastore_drop_partition(metastore *self, const hive_table *table, const text_list *values,
                              error *err)
{
    call request;
    thrift_writer *to = call_start_on(&request, (method){"drop_partition", 1, 0}, table, NULL);
    hive_encode_texts(to, 3, values->items, values->count);
    thrift_put_bool(to, 4, false);
    return perform_and_end(self, &request, err) || err->kind == ERROR_NOT_FOUND;
}
