/* Row groups and the footer. The three budgets below bound a writer's memory. */
#include <stdlib.h>

#include "format/parquet/column_writer.h"
#include "format/parquet/encode.h"

#define GROUP_BYTES ((size_t)30 << 20) /* compressed */
#define OPEN_PAGES_BYTES ((size_t)8 << 20)
#define DICTIONARIES_BYTES ((size_t)16 << 20)

#define GROUP_ROWS ((size_t)1 << 20)
#define PAGE_BYTES ((size_t)256 << 10)
#define WRITE_BYTES ((size_t)256 << 10)

typedef struct {
    writer base;
    const schema *columns;
    const losses *policy;
    const char *name;
    output *out;
    page_store store;
    column_writer *writers;
    size_t group_rows, group_count;
    uint64_t rows, offset;
    buffer groups; /* the footer's list of them */
    buffer staged; /* small pages, gathered for one write */
} parquet_writer;

static bool put_bytes(parquet_writer *self, slice bytes, error *err)
{
    self->offset += bytes.length;
    if (bytes.length >= WRITE_BYTES / 4)
        return output_drain(self->out, &self->staged, err) && output_write(self->out, bytes, err);
    buffer_append_slice(&self->staged, bytes);
    return self->staged.length < WRITE_BYTES || output_drain(self->out, &self->staged, err);
}

static bool put_page(parquet_writer *self, page_span span, error *err)
{
    return put_bytes(self, (slice){self->store.pages.data + span.start, span.length}, err);
}

static bool put_chunk(parquet_writer *self, column_writer *chunk, error *err)
{
    size_t stored = self->store.pages.length;
    if (!column_writer_finish(chunk, err) || !put_page(self, chunk->chunk.dictionary_page, err))
        return false;
    const page_span *spans = (const page_span *)chunk->spans.data;
    for (size_t i = 0; i < chunk->spans.length / sizeof *spans; i++) {
        if (!put_page(self, spans[i], err))
            return false;
    }
    self->store.pages.length = stored;
    return true;
}

static bool put_group(parquet_writer *self, error *err)
{
    thrift_writer to = {.bytes = &self->groups, .protocol = THRIFT_COMPACT};
    uint64_t start = self->offset, plain_bytes = 0;
    thrift_put_struct(&to, THRIFT_ITEM);
    thrift_put_list(&to, 1, THRIFT_STRUCT, self->columns->count);
    for (size_t i = 0; i < self->columns->count; i++) {
        uint64_t offset = self->offset;
        if (!put_chunk(self, &self->writers[i], err))
            return false;
        plain_bytes += self->writers[i].chunk.plain_bytes;
        column_writer_describe(&self->writers[i], offset, &to);
    }
    thrift_put_i64(&to, 2, (int64_t)plain_bytes);
    thrift_put_i64(&to, 3, (int64_t)self->group_rows);
    thrift_put_i64(&to, 5, (int64_t)start);
    thrift_put_i64(&to, 6, (int64_t)(self->offset - start));
    thrift_put_end(&to);
    self->rows += self->group_rows;
    self->group_count++;
    self->group_rows = self->store.pages.length = 0;
    if (self->store.page.capacity > OPEN_PAGES_BYTES) { /* room that a very long value took */
        buffer_free(&self->store.page);
        buffer_free(&self->store.pages);
    }
    return buffer_check(&self->groups, err);
}

/* Closes large dictionaries, those with the fewest repeats first, until a quarter is free. */
static bool shed_dictionaries(parquet_writer *self, error *err)
{
    static const size_t percent_distinct[] = {95, 80, 50, 0};
    size_t large = DICTIONARIES_BYTES / 2 / (self->columns->count + 1);
    for (size_t pass = 0; pass < COUNT_OF(percent_distinct); pass++) {
        for (size_t i = 0; i < self->columns->count; i++) {
            column_writer *each = &self->writers[i];
            if (self->store.dictionary_memory <= DICTIONARIES_BYTES / 4 * 3)
                return true;
            if (dictionary_memory(&each->entries) > large &&
                each->entries.count * 100 >= each->chunk.indexed * percent_distinct[pass] &&
                !column_writer_close_dictionary(each, err))
                return false;
        }
    }
    return true;
}

static bool add_rows(parquet_writer *self, const batch *rows, size_t first, size_t count,
                     error *err)
{
    for (size_t i = 0; i < self->columns->count; i++) {
        if (!column_writer_add(&self->writers[i], &rows->columns[i], first, count, err))
            return false;
    }
    self->group_rows += count;
    if (self->store.dictionary_memory > DICTIONARIES_BYTES && !shed_dictionaries(self, err))
        return false;
    return (self->group_rows < GROUP_ROWS && self->store.pages.length < GROUP_BYTES) ||
           put_group(self, err);
}

static bool parquet_append(writer *base, const batch *rows, error *err)
{
    parquet_writer *self = (parquet_writer *)base;
    for (size_t i = 0; i < self->columns->count; i++) {
        const column_writer *each = &self->writers[i];
        if (!encode_check(each->stored, each->layout, rows, i, self->policy, err))
            return false;
    }
    for (size_t first = 0; first < rows->length; first += BATCH_MAX_ROWS) {
        size_t left = rows->length - first;
        if (!add_rows(self, rows, first, left < BATCH_MAX_ROWS ? left : BATCH_MAX_ROWS, err))
            return false;
    }
    return true;
}

static void put_property(thrift_writer *to, const char *key, const char *value)
{
    thrift_put_struct(to, THRIFT_ITEM);
    thrift_put_text(to, 1, key);
    thrift_put_text(to, 2, value);
    thrift_put_end(to);
}

static void put_footer(const parquet_writer *self, buffer *footer)
{
    thrift_writer to = {.bytes = footer, .protocol = THRIFT_COMPACT};
    size_t count = self->columns->count;
    bool int96_instants = false;
    thrift_put_struct(&to, THRIFT_ITEM);
    thrift_put_i32(&to, 1, 1);
    thrift_put_list(&to, 2, THRIFT_STRUCT, count + 1);
    thrift_put_struct(&to, THRIFT_ITEM);
    thrift_put_text(&to, 4, self->name);
    thrift_put_i32(&to, 5, (int32_t)count);
    thrift_put_end(&to);
    for (const column_writer *each = self->writers; each < self->writers + count; each++) {
        layout_put_element(&to, each->stored, each->layout);
        int96_instants |=
            each->layout.physical == PHYSICAL_INT96 && each->stored->type == TYPE_INSTANT;
    }
    thrift_put_i64(&to, 3, (int64_t)self->rows);
    thrift_put_list(&to, 4, THRIFT_STRUCT, self->group_count);
    thrift_put_raw(&to, THRIFT_ITEM, THRIFT_STRUCT, buffer_slice(&self->groups));
    thrift_put_list(&to, 5, THRIFT_STRUCT, 3);
    put_property(&to, HIVE_PROLEPTIC_KEY, "true"); /* or Hive moves dates before 1582 */
    put_property(&to, HIVE_OLD_ZONES_KEY, "false");
    if (int96_instants)
        put_property(&to, PARQUET_INSTANTS_KEY, "true");
    else
        put_property(&to, HIVE_ZONE_KEY, "UTC");
    thrift_put_text(&to, 6, "ladle version " LADLE_VERSION " (build " LADLE_VERSION ")");
    thrift_put_list(&to, 7, THRIFT_STRUCT, count);
    for (size_t i = 0; i < count; i++) { /* statistics follow the order of each column's type */
        thrift_put_struct(&to, THRIFT_ITEM);
        thrift_put_struct(&to, 1);
        thrift_put_end(&to);
        thrift_put_end(&to);
    }
    thrift_put_end(&to);
}

static bool parquet_finish(writer *base, error *err)
{
    parquet_writer *self = (parquet_writer *)base;
    if (self->group_rows > 0 && !put_group(self, err))
        return false;
    size_t start = self->staged.length;
    put_footer(self, &self->staged);
    if (self->staged.length - start > INT32_MAX)
        return error_set(err, "the footer of the Parquet file is larger than 2 GiB") ||
               error_hint(err, "write several files, with --max-file-size");
    buffer_append_le32(&self->staged, (uint32_t)(self->staged.length - start));
    buffer_append_text(&self->staged, PARQUET_MAGIC);
    return output_drain(self->out, &self->staged, err);
}

static size_t parquet_pending(const writer *base)
{
    const parquet_writer *self = (const parquet_writer *)base;
    const page_store *store = &self->store;
    size_t open = 0;
    for (size_t i = 0; i < self->columns->count; i++)
        open += column_writer_pending(&self->writers[i]);
    if (store->packed_total < store->plain_total)
        open = (size_t)((uint128)open * store->packed_total / store->plain_total);
    return open + store->pages.length + self->staged.length + self->groups.length;
}

static void parquet_writer_free(writer *base)
{
    parquet_writer *self = (parquet_writer *)base;
    for (size_t i = 0; self->writers != NULL && i < self->columns->count; i++)
        column_writer_free(&self->writers[i]);
    free(self->writers);
    block_codec_free(self->store.codec);
    buffer *owned[] = {&self->store.pages, &self->store.page, &self->store.header,
                       &self->store.dense, &self->groups,     &self->staged};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        buffer_free(owned[i]);
    free(self);
}

static bool prepare(parquet_writer *self, const format_options *options, error *err)
{
    codec kind = options->codec;
    size_t count = self->columns->count;
    if (count == 0)
        return error_set(err, "a Parquet file needs at least one column");
    self->writers = calloc(count, sizeof *self->writers);
    if (self->writers == NULL)
        return error_memory(err);
    for (size_t i = 0; i < count; i++) {
        column_writer *each = &self->writers[i];
        *each = (column_writer){.stored = &self->columns->fields[i], .store = &self->store};
        if (!layout_for_writing(each->stored, options->for_hive, &each->layout, err))
            return false;
    }
    size_t share = OPEN_PAGES_BYTES / count;
    self->store.page_bytes = share < PAGE_BYTES ? share : PAGE_BYTES;
    return parquet_choose_compression(kind, &self->store.compression, err) &&
           (kind == CODEC_NONE ||
            block_codec_open(parquet_codec(self->store.compression), &self->store.codec, err)) &&
           put_bytes(self, slice_of(PARQUET_MAGIC), err);
}

bool parquet_open_writer(const format_options *options, const schema *columns, const losses *policy,
                         output *out, writer **opened, error *err)
{
    static const writer_functions functions = {parquet_append, parquet_finish, parquet_pending,
                                               parquet_writer_free};
    parquet_writer *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    const char *name = options->table_name != NULL ? options->table_name : "QueryResult";
    *self = (parquet_writer){{&functions}, columns, policy, name, .out = out};
    if (!prepare(self, options, err)) {
        parquet_writer_free(&self->base);
        return false;
    }
    *opened = &self->base;
    return true;
}
