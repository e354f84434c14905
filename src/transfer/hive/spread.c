#include "transfer/hive/spread.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/config.h"
#include "base/cursor.h"
#include "base/scratch.h"
#include "format/dictionary.h"

#define MEMORY_PROPERTY "ladle.hive.partition.memory"
#define DEFAULT_MEMORY ((int64_t)32 << 20)

/* A run of one partition's rows in the temporary file. Each starts with the place of the one
 * before, so memory does not grow with their number. */
typedef struct {
    uint64_t offset, length; /* no length: there is none */
} segment;

typedef struct {
    hive_share *share;
    buffer rows; /* of each value: a byte that is 1 for NULL, or else 0 and the value */
    segment last;
} bucket;

typedef struct {
    part base;
    const context *job;
    hive_load *load;
    const hive_table *table;
    const hive_match *match;
    unsigned number, count;
    const losses *policy;
    dictionary partitions; /* of their values, as hive_load_share takes them */
    buffer buckets;
    buffer key_bytes, key_offsets, indexes; /* of the batch at hand */
    size_t held, max_held;
    scratch_file file;
    batch gathered;
    buffer scratch;
} spreader;

static bucket *bucket_at(const spreader *self, size_t index)
{
    return (bucket *)self->buckets.data + index;
}

static size_t bucket_count(const spreader *self)
{
    return self->buckets.length / sizeof(bucket);
}

static void spell_keys(spreader *self, const batch *rows)
{
    buffer *text = &self->key_bytes;
    text->length = self->key_offsets.length = 0;
    for (size_t row = 0;; row++) {
        int32_t offset = (int32_t)text->length;
        buffer_append(&self->key_offsets, &offset, sizeof offset);
        if (row == rows->length)
            return;
        for (size_t i = 0; i < self->table->keys.count; i++) {
            const hive_key *key = &self->match->keys[i];
            if (key->value != NULL)
                buffer_append_text(text, key->value);
            else
                hive_spell_key(text, &rows->schema->fields[key->column],
                               &rows->columns[key->column], row);
            buffer_append_byte(text, '\0');
        }
    }
}

/* Gives the index of each row's bucket. */
static const uint32_t *classify(spreader *self, const batch *rows, error *err)
{
    spell_keys(self, rows);
    uint32_t *indexes = (uint32_t *)buffer_reserve(&self->indexes, rows->length * sizeof *indexes);
    dense_values keys = {TYPE_STRING, rows->length, {self->key_offsets.data}, self->key_bytes.data};
    if (!buffer_check(&self->key_bytes, err) || !buffer_check(&self->key_offsets, err) ||
        !buffer_check(&self->indexes, err) ||
        !dictionary_add(&self->partitions, &keys, indexes, err))
        return NULL;
    dense_values known = dictionary_entries(&self->partitions, TYPE_STRING);
    for (size_t i = bucket_count(self); i < known.count; i++) {
        bucket added = {0};
        if (!hive_load_share(self->load, dense_bytes(&known, i), &added.share, err))
            return NULL;
        buffer_append(&self->buckets, &added, sizeof added);
    }
    return buffer_check(&self->buckets, err) ? indexes : NULL;
}

static void pack_row(const schema *stored, const batch *rows, size_t row, buffer *packed)
{
    for (size_t i = 0; i < stored->count; i++) {
        const column *values = &rows->columns[i];
        value_type type = stored->fields[i].type;
        bool is_null = column_is_null(values, row);
        slice bytes = type_is_bytes(type) ? column_bytes(values, row) : (slice){0};
        uint8_t *at = buffer_reserve(packed, 1 + sizeof(int128) + bytes.length);
        if (at == NULL)
            return;
        *at++ = is_null;
        if (!is_null && type_is_bytes(type)) {
            at = copy_with_slack(varint_put(at, bytes.length), bytes.data, bytes.length);
        } else if (!is_null) {
            memcpy(at, values->bools + row * type_width(type), sizeof(int128));
            at += type_width(type);
        }
        buffer_end_at(packed, at);
    }
}

static void unpack_row(cursor *packed, batch *rows)
{
    size_t row = rows->length++;
    for (size_t i = 0; i < rows->schema->count; i++) {
        column *values = &rows->columns[i];
        value_type type = rows->schema->fields[i].type;
        if (cursor_byte(packed) != 0) {
            column_set_null(values, row, type);
        } else if (type_is_bytes(type)) {
            column_set_bytes(values, row, cursor_take(packed, cursor_varint(packed)));
        } else { /* both sides have slack */
            memcpy(values->bools + row * type_width(type), packed->at, sizeof(int128));
            (void)cursor_take(packed, type_width(type));
        }
    }
}

static bool spill(spreader *self, error *err)
{
    output *out = &self->file.out;
    if (out->functions == NULL && !scratch_open(&self->file, err))
        return false;
    for (size_t i = 0; i < bucket_count(self); i++) {
        bucket *each = bucket_at(self, i);
        segment added = {out->written, each->rows.length};
        if (added.length == 0)
            continue;
        if (!output_write(out, slice_between(&each->last, &each->last + 1), err) ||
            !output_write(out, buffer_slice(&each->rows), err))
            return false;
        each->last = added;
        buffer_free(&each->rows);
    }
    self->held = 0;
    return true;
}

static bool append(part *base, const batch *rows, error *err)
{
    spreader *self = (spreader *)base;
    if (rows->length == 0)
        return true;
    const uint32_t *indexes = classify(self, rows, err);
    if (indexes == NULL)
        return false;
    for (size_t row = 0; row < rows->length; row++) {
        buffer *packed = &bucket_at(self, indexes[row])->rows;
        self->held -= packed->capacity;
        pack_row(&self->match->stored, rows, row, packed);
        self->held += packed->capacity;
        if (!buffer_check(packed, err))
            return false;
    }
    return self->held < self->max_held || spill(self, err);
}

static bool pass_on(spreader *self, const bucket *from, part *to, error *err)
{
    batch *rows = &self->gathered;
    from->share->rows += rows->length;
    bool ok = context_continues(self->job, err) && batch_check(rows, err) &&
              (rows->length == 0 || to->functions->append(to, rows, err));
    if (!ok && err->kind == ERROR_VALUE) { /* the row has lost its place in the source by now */
        char problem[sizeof err->message];
        memcpy(problem, err->message, sizeof problem);
        (void)snprintf(err->message, sizeof err->message, "column %s of a row for %s* %.512s",
                       rows->schema->fields[err->column].name, from->share->files.prefix, problem);
        err->kind = ERROR_GENERAL;
    }
    batch_clear(rows);
    return ok;
}

static bool unpack(spreader *self, slice packed, const bucket *from, part *to, error *err)
{
    batch *rows = &self->gathered;
    size_t bytes = batch_bytes(rows);
    for (cursor next = cursor_over(packed); cursor_left(&next) > 0;) {
        const uint8_t *start = next.at;
        unpack_row(&next, rows);
        bytes += (size_t)(next.at - start);
        if (rows->length < rows->capacity && bytes < BATCH_BYTES)
            continue;
        if (!pass_on(self, from, to, err))
            return false;
        bytes = 0;
    }
    return true;
}

/* In the order in which the rows came. */
static bool unpack_spilled(spreader *self, const bucket *from, part *to, error *err)
{
    buffer chain = {0};
    bool ok = true;
    for (segment next = from->last; ok && next.length > 0;) {
        buffer_append(&chain, &next, sizeof next);
        ok = buffer_check(&chain, err) &&
             scratch_read_at(&self->file, next.offset, &next, sizeof next, err);
    }
    for (size_t i = chain.length / sizeof(segment); ok && i-- > 0;) {
        segment each = ((const segment *)chain.data)[i];
        uint8_t *room = buffer_reserve(&self->scratch, each.length);
        ok = buffer_check(&self->scratch, err) &&
             scratch_read_at(&self->file, each.offset + sizeof each, room, each.length, err) &&
             unpack(self, (slice){room, each.length}, from, to, err);
    }
    buffer_free(&chain);
    return ok;
}

static bool finish(part *base, error *err)
{
    spreader *self = (spreader *)base;
    bool ok = true;
    for (size_t i = 0; ok && i < bucket_count(self); i++) {
        bucket *each = bucket_at(self, i);
        part *file = NULL;
        ok = file_set_open_part(&each->share->files, self->number, self->count, self->policy, &file,
                                err) &&
             unpack_spilled(self, each, file, err) &&
             unpack(self, buffer_slice(&each->rows), each, file, err) &&
             pass_on(self, each, file, err) && file->functions->finish(file, err);
        if (file != NULL)
            file->functions->free(file);
        buffer_free(&each->rows);
    }
    return ok;
}

static void free_spreader(part *base)
{
    spreader *self = (spreader *)base;
    for (size_t i = 0; i < bucket_count(self); i++)
        buffer_free(&bucket_at(self, i)->rows);
    scratch_close(&self->file);
    buffer *owned[] = {&self->buckets, &self->key_bytes, &self->key_offsets, &self->indexes,
                       &self->scratch};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        buffer_free(owned[i]);
    dictionary_free(&self->partitions);
    batch_free(&self->gathered);
    free(self);
}

bool hive_spread_open(const context *job, hive_load *load, const hive_table *table,
                      const hive_match *match, unsigned number, unsigned count,
                      const losses *policy, part **opened, error *err)
{
    static const part_functions functions = {append, finish, free_spreader};
    int64_t max_held = DEFAULT_MEMORY;
    if (!config_get_size(job->config, MEMORY_PROPERTY, &max_held, err))
        return false;
    spreader *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    *self = (spreader){
        {&functions}, job, load, table, match, number, count, policy, .max_held = (size_t)max_held};
    if (!batch_init(&self->gathered, &match->stored, 0, err)) {
        free_spreader(&self->base);
        return false;
    }
    *opened = &self->base;
    return true;
}
