#include "hive/objects.h"

enum { COLUMN_NAME = 1, COLUMN_TYPE, COLUMN_COMMENT };
enum { SERDE_CLASS = 2, SERDE_PARAMETERS };
enum {
    STORAGE_COLUMNS = 1,
    STORAGE_LOCATION,
    STORAGE_INPUT_FORMAT,
    STORAGE_OUTPUT_FORMAT,
    STORAGE_COMPRESSED,
    STORAGE_BUCKETS,
    STORAGE_SERDE,
    STORAGE_BUCKET_COLUMNS,
    STORAGE_SORT_COLUMNS,
    STORAGE_PARAMETERS,
    STORAGE_IN_SUBFOLDERS = 12,
};
enum {
    TABLE_NAME = 1,
    TABLE_DATABASE,
    TABLE_OWNER,
    TABLE_STORAGE = 7,
    TABLE_KEYS,
    TABLE_PARAMETERS,
    TABLE_KIND = 12,
};
enum {
    PARTITION_VALUES = 1,
    PARTITION_DATABASE,
    PARTITION_TABLE,
    PARTITION_STORAGE = 6,
    PARTITION_PARAMETERS,
};

static void require_memory(hive_decoder *in, bool allocated)
{
    if (!allocated) {
        in->out_of_memory = true;
        thrift_reject(&in->from);
    }
}

const char *hive_decode_text(hive_decoder *in)
{
    error ignored;
    const char *text = arena_copy(in->memory, thrift_get_bytes(&in->from), &ignored);
    require_memory(in, text != NULL);
    return text != NULL ? text : "";
}

static void decode_item(hive_decoder *in, text_list *list)
{
    error ignored;
    require_memory(in, text_list_add(list, in->memory, thrift_get_bytes(&in->from), &ignored));
}

void hive_decode_texts(hive_decoder *in, text_list *list)
{
    for (thrift_items items = thrift_get_list(&in->from); thrift_next_item(&in->from, &items);)
        decode_item(in, list);
}

static void decode_parameters(hive_decoder *in, hive_parameters *parameters)
{
    *parameters = (hive_parameters){0};
    for (thrift_items items = thrift_get_map(&in->from); thrift_next_item(&in->from, &items);) {
        bool is_name = parameters->names.count == parameters->values.count;
        decode_item(in, is_name ? &parameters->names : &parameters->values);
    }
}

static void decode_columns(hive_decoder *in, hive_columns *columns)
{
    thrift_reader *from = &in->from;
    for (thrift_items items = thrift_get_list(from); thrift_next_item(from, &items);) {
        hive_column added = {.name = "", .type = ""};
        for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);) {
            if (field.id == COLUMN_NAME)
                added.name = hive_decode_text(in);
            else if (field.id == COLUMN_TYPE)
                added.type = hive_decode_text(in);
        }
        error ignored;
        require_memory(in, hive_columns_add(columns, in->memory, added, &ignored));
    }
}

/* A copy of the value ahead, which stays ahead. */
static slice keep_encoding(hive_decoder *in)
{
    thrift_reader ahead = in->from;
    slice encoded = thrift_get_raw(&ahead);
    error ignored;
    const char *copy = arena_copy(in->memory, encoded, &ignored);
    require_memory(in, copy != NULL);
    return (slice){(const uint8_t *)copy, copy != NULL ? encoded.length : 0};
}

static void decode_serde(hive_decoder *in, hive_storage *storage)
{
    thrift_reader *from = &in->from;
    for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);) {
        if (field.id == SERDE_CLASS)
            storage->serde = hive_decode_text(in);
        else if (field.id == SERDE_PARAMETERS)
            decode_parameters(in, &storage->serde_parameters);
    }
}

static void decode_storage(hive_decoder *in, hive_storage *storage)
{
    thrift_reader *from = &in->from;
    storage->encoded = keep_encoding(in);
    for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);) {
        if (field.id == STORAGE_COLUMNS)
            decode_columns(in, &storage->columns);
        else if (field.id == STORAGE_LOCATION)
            storage->location = hive_decode_text(in);
        else if (field.id == STORAGE_INPUT_FORMAT)
            storage->input_format = hive_decode_text(in);
        else if (field.id == STORAGE_OUTPUT_FORMAT)
            storage->output_format = hive_decode_text(in);
        else if (field.id == STORAGE_BUCKETS)
            storage->bucketed = thrift_get_integer(from) > 0;
        else if (field.id == STORAGE_SERDE)
            decode_serde(in, storage);
        else if (field.id == STORAGE_IN_SUBFOLDERS)
            storage->list_bucketed = thrift_get_bool(from);
    }
}

void hive_decode_table(hive_decoder *in, hive_table *table)
{
    thrift_reader *from = &in->from;
    *table = (hive_table){.database = "", .name = "", .kind = ""};
    table->whole.encoded = keep_encoding(in);
    for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);) {
        if (field.id == TABLE_NAME)
            table->name = hive_decode_text(in);
        else if (field.id == TABLE_DATABASE)
            table->database = hive_decode_text(in);
        else if (field.id == TABLE_STORAGE)
            decode_storage(in, &table->whole.storage);
        else if (field.id == TABLE_KEYS)
            decode_columns(in, &table->keys);
        else if (field.id == TABLE_PARAMETERS)
            decode_parameters(in, &table->whole.parameters);
        else if (field.id == TABLE_KIND)
            table->kind = hive_decode_text(in);
    }
}

void hive_decode_partition(hive_decoder *in, hive_entry *partition)
{
    thrift_reader *from = &in->from;
    *partition = (hive_entry){.encoded = keep_encoding(in)};
    for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);) {
        if (field.id == PARTITION_VALUES)
            hive_decode_texts(in, &partition->values);
        else if (field.id == PARTITION_STORAGE)
            decode_storage(in, &partition->storage);
        else if (field.id == PARTITION_PARAMETERS)
            decode_parameters(in, &partition->parameters);
    }
}

void hive_encode_texts(thrift_writer *to, int id, const char *const *texts, size_t count)
{
    thrift_put_list(to, id, THRIFT_BYTES, count);
    for (size_t i = 0; i < count; i++)
        thrift_put_text(to, THRIFT_ITEM, texts[i]);
}

static void encode_parameters(thrift_writer *to, int id, const hive_parameters *parameters)
{
    thrift_put_map(to, id, THRIFT_BYTES, THRIFT_BYTES, parameters->values.count);
    for (size_t i = 0; i < parameters->values.count; i++) {
        thrift_put_text(to, THRIFT_ITEM, parameters->names.items[i]);
        thrift_put_text(to, THRIFT_ITEM, parameters->values.items[i]);
    }
}

static void encode_columns(thrift_writer *to, int id, const hive_columns *columns)
{
    thrift_put_list(to, id, THRIFT_STRUCT, columns->count);
    for (size_t i = 0; i < columns->count; i++) {
        thrift_put_struct(to, THRIFT_ITEM);
        thrift_put_text(to, COLUMN_NAME, columns->items[i].name);
        thrift_put_text(to, COLUMN_TYPE, columns->items[i].type);
        if (columns->items[i].comment != NULL)
            thrift_put_text(to, COLUMN_COMMENT, columns->items[i].comment);
        thrift_put_end(to);
    }
}

static void encode_new_storage(thrift_writer *to, int id, const hive_storage *storage)
{
    thrift_put_struct(to, id);
    encode_columns(to, STORAGE_COLUMNS, &storage->columns);
    thrift_put_text(to, STORAGE_LOCATION, storage->location);
    thrift_put_text(to, STORAGE_INPUT_FORMAT, storage->input_format);
    thrift_put_text(to, STORAGE_OUTPUT_FORMAT, storage->output_format);
    thrift_put_bool(to, STORAGE_COMPRESSED, false);
    thrift_put_i32(to, STORAGE_BUCKETS, -1);
    thrift_put_struct(to, STORAGE_SERDE);
    thrift_put_text(to, SERDE_CLASS, storage->serde);
    encode_parameters(to, SERDE_PARAMETERS, &storage->serde_parameters);
    thrift_put_end(to);
    thrift_put_list(to, STORAGE_BUCKET_COLUMNS, THRIFT_BYTES, 0);
    thrift_put_list(to, STORAGE_SORT_COLUMNS, THRIFT_STRUCT, 0);
    encode_parameters(to, STORAGE_PARAMETERS, &(hive_parameters){0});
    thrift_put_end(to);
}

void hive_encode_new_table(thrift_writer *to, int id, const hive_table *table, const char *owner)
{
    thrift_put_struct(to, id);
    thrift_put_text(to, TABLE_NAME, table->name);
    thrift_put_text(to, TABLE_DATABASE, table->database);
    thrift_put_text(to, TABLE_OWNER, owner);
    encode_new_storage(to, TABLE_STORAGE, &table->whole.storage);
    encode_columns(to, TABLE_KEYS, &table->keys);
    encode_parameters(to, TABLE_PARAMETERS, &table->whole.parameters);
    thrift_put_text(to, TABLE_KIND, table->kind);
    thrift_put_end(to);
}

static void copy_fields(thrift_writer *to, slice encoded, int except, int nor)
{
    thrift_reader from = thrift_reader_over(encoded, THRIFT_BINARY);
    for (thrift_fields field = thrift_get_struct(&from); thrift_next_field(&from, &field);) {
        thrift_type type = from.type;
        if (field.id != except && field.id != nor)
            thrift_put_raw(to, field.id, type, thrift_get_raw(&from));
    }
}

void hive_encode_entry(thrift_writer *to, int id, const hive_table *table, const hive_entry *entry)
{
    bool is_table = entry->values.count == 0;
    int storage_id = is_table ? TABLE_STORAGE : PARTITION_STORAGE;
    int parameters_id = is_table ? TABLE_PARAMETERS : PARTITION_PARAMETERS;
    thrift_put_struct(to, id);
    if (entry->encoded.length > 0) {
        copy_fields(to, entry->encoded, storage_id, parameters_id);
    } else {
        hive_encode_texts(to, PARTITION_VALUES, entry->values.items, entry->values.count);
        thrift_put_text(to, PARTITION_DATABASE, table->database);
        thrift_put_text(to, PARTITION_TABLE, table->name);
    }
    thrift_put_struct(to, storage_id);
    copy_fields(to, entry->storage.encoded, STORAGE_LOCATION, STORAGE_LOCATION);
    thrift_put_text(to, STORAGE_LOCATION, entry->storage.location);
    thrift_put_end(to);
    encode_parameters(to, parameters_id, &entry->parameters);
    thrift_put_end(to);
}
