#include "hive/metastore.h"

#include <stdlib.h>

#include "hive/call.h"
#include "hive/client.h"

#define INSERT_ONLY_TABLES 2 /* a capability: without it, such a table cannot even be looked at */
#define BATCH_BYTES_LIMIT                                                   \
    ((size_t)16 << 20) /* a metastore takes 100 MiB in a message by default \
                        */

/* Starts a call whose first two arguments name the table. */
static thrift_writer *call_start_on(hive_call *self, hive_method called, const hive_table *table,
                                    arena *memory)
{
    thrift_writer *to = call_start(self, called, memory);
    thrift_put_text(to, 1, table->database);
    thrift_put_text(to, 2, table->name);
    return to;
}

/* For a call whose result does not matter. */
static bool perform_and_end(metastore *self, hive_call *request, error *err)
{
    return call_end(request, call_perform(self, request, err), err);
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
    hive_call request;
    thrift_put_text(call_start(&request, (hive_method){"get_database", 1, 0}, memory), 1, database);
    *location = NULL;
    bool ok = call_perform(self, &request, err);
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
    hive_call request;
    thrift_writer *to = call_start(&request, (hive_method){"get_table_req", 2, 0}, memory);
    thrift_put_struct(to, 1);
    thrift_put_text(to, 1, database);
    thrift_put_text(to, 2, name);
    thrift_put_struct(to, 3);
    thrift_put_list(to, 1, THRIFT_I32, 1);
    thrift_put_i32(to, THRIFT_ITEM, INSERT_ONLY_TABLES);
    thrift_put_end(to);
    thrift_put_end(to);
    *found = false;
    bool ok = call_perform(self, &request, err);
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
    hive_call request;
    hive_method create = {.name = "create_table_with_environment_context", .exists = 1};
    thrift_writer *to = call_start(&request, create, NULL);
    hive_encode_new_table(to, 1, table, self->user);
    put_keep_statistics(to, 2);
    return perform_and_end(self, &request, err) ||
           (request.was_repeated && err->kind == ERROR_EXISTS);
}

bool metastore_drop_table(metastore *self, const hive_table *table, bool with_files, error *err)
{
    hive_call request;
    thrift_writer *to = call_start_on(&request, (hive_method){"drop_table", 1, 0}, table, NULL);
    thrift_put_bool(to, 3, with_files);
    return perform_and_end(self, &request, err) || err->kind == ERROR_NOT_FOUND;
}

bool metastore_check_null_partition(const metastore *self, error *err)
{
    return !self->endpoint.renames_null_partition ||
           error_set(err, "Ladle knows only " HIVE_DEFAULT_PARTITION
                          " as hive.exec.default.partition.name");
}

bool metastore_partition_names(metastore *self, const hive_table *table, arena *memory,
                               text_list *names, error *err)
{
    hive_call request;
    hive_method list = {.name = "get_partition_names"};
    thrift_put_i16(call_start_on(&request, list, table, memory), 3, -1); /* all */
    bool ok = call_perform(self, &request, err);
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
    hive_call request;
    hive_method get = {.name = "get_partitions_by_names"};
    hive_encode_texts(call_start_on(&request, get, table, memory), 3, names, count);
    bool ok = call_perform(self, &request, err);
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

/* Each partition repeats all of the table's columns. */
static size_t batch_length(const metastore *self, const hive_table *table, size_t left)
{
    size_t most = BATCH_BYTES_LIMIT / (table->whole.storage.encoded.length + 1);
    if (self->endpoint.batch < (int64_t)most)
        most = self->endpoint.batch > 0 ? (size_t)self->endpoint.batch : 0;
    return most == 0 ? 1 : left < most ? left : most;
}

bool metastore_get_partitions(metastore *self, const hive_table *table, const text_list *names,
                              arena *memory, hive_entry **entries, error *err)
{
    *entries = arena_array(memory, names->count + 1, sizeof **entries, err);
    bool ok = *entries != NULL;
    for (size_t first = 0, length; ok && first < names->count; first += length) {
        length = batch_length(self, table, names->count - first);
        ok = get_some_partitions(self, table, names->items + first, length, memory,
                                 *entries + first, err);
    }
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
    for (size_t first = 0, length; ok && first < count; first += length) {
        hive_call request;
        thrift_writer *to = call_start(&request, (hive_method){"add_partitions_req", 0, 2}, NULL);
        length = batch_length(self, table, count - first);
        thrift_put_struct(to, 1);
        thrift_put_text(to, 1, table->database);
        thrift_put_text(to, 2, table->name);
        put_entries(to, 3, table, entries + first, length);
        thrift_put_bool(to, 4, false); /* one that exists is an error */
        thrift_put_bool(to, 5, false); /* the reply need not repeat them */
        thrift_put_end(to);
        ok = perform_and_end(self, &request, err);
    }
    return ok;
}

bool metastore_alter(metastore *self, const hive_table *table, const hive_entry *entries,
                     size_t count, error *err)
{
    bool is_table = table->keys.count == 0, ok = true;
    hive_method alter = {.name = is_table ? "alter_table_with_environment_context"
                                          : "alter_partitions_with_environment_context"};
    for (size_t first = 0, length; ok && first < count; first += length) {
        hive_call request;
        length = batch_length(self, table, count - first);
        thrift_writer *to = call_start_on(&request, alter, table, NULL);
        if (is_table)
            hive_encode_entry(to, 3, table, entries);
        else
            put_entries(to, 3, table, entries + first, length);
        put_keep_statistics(to, 4);
        ok = perform_and_end(self, &request, err);
    }
    return ok;
}

bool metastore_drop_partition(metastore *self, const hive_table *table, const text_list *values,
                              error *err)
{
    hive_call request;
    thrift_writer *to = call_start_on(&request, (hive_method){"drop_partition", 1, 0}, table, NULL);
    hive_encode_texts(to, 3, values->items, values->count);
    thrift_put_bool(to, 4, false);
    return perform_and_end(self, &request, err) || err->kind == ERROR_NOT_FOUND;
}
