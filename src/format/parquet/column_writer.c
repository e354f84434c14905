#include "format/parquet/column_writer.h"

#include <isa-l/crc.h>

#include "format/parquet/encode.h"

#define PAGE_ROWS 32768
#define DICTIONARY_BYTES ((size_t)1 << 20)
/* After a dictionary that did not pay, this many chunks are plain from their start. */
#define PLAIN_CHUNKS 7
/* A page is compressed into place before its header's length is known. */
#define HEADER_ROOM 48

static bool uses_dictionary(const column_writer *self)
{
    return !self->chunk.dictionary_closed && self->plain_chunks == 0 &&
           self->stored->type != TYPE_BOOL;
}

static size_t dictionary_bytes(const column_writer *self)
{
    dense_values entries = dictionary_entries(&self->entries, self->stored->type);
    return encode_plain_size(self->layout, &entries);
}

static void put_page_header(page_store *store, parquet_page_kind kind, parquet_encoding encoding,
                            size_t count, slice packed)
{
    thrift_writer to = {.bytes = &store->header, .protocol = THRIFT_COMPACT};
    store->header.length = 0;
    thrift_put_struct(&to, THRIFT_ITEM);
    thrift_put_i32(&to, 1, (int32_t)kind);
    thrift_put_i32(&to, 2, (int32_t)store->page.length);
    thrift_put_i32(&to, 3, (int32_t)packed.length);
    thrift_put_i32(&to, 4, (int32_t)crc32_gzip_refl(0, packed.data, packed.length));
    thrift_put_struct(&to, kind == PAGE_DATA ? 5 : 7);
    thrift_put_i32(&to, 1, (int32_t)count);
    thrift_put_i32(&to, 2, (int32_t)encoding);
    if (kind == PAGE_DATA) {
        thrift_put_i32(&to, 3, ENCODING_RLE);
        thrift_put_i32(&to, 4, ENCODING_RLE);
    }
    thrift_put_end(&to);
    thrift_put_end(&to);
}

/* Compresses the store's scratch page into its pages. */
static bool store_page(column_writer *self, parquet_page_kind kind, parquet_encoding encoding,
                       size_t count, page_span *span, error *err)
{
    page_store *store = self->store;
    if (store->page.failed || buffer_reserve(&store->pages, HEADER_ROOM) == NULL)
        return error_memory(err);
    size_t start = store->pages.length += HEADER_ROOM;
    if (store->codec == NULL)
        buffer_append_slice(&store->pages, buffer_slice(&store->page));
    else if (!block_compress(store->codec, buffer_slice(&store->page), &store->pages, err))
        return false;
    slice packed = {store->pages.data + start, store->pages.length - start};
    put_page_header(store, kind, encoding, count, packed);
    if (!buffer_check(&store->pages, err) || !buffer_check(&store->header, err))
        return false;
    *span = (page_span){start - store->header.length, store->header.length + packed.length};
    memcpy(store->pages.data + span->start, store->header.data, store->header.length);
    self->chunk.plain_bytes += store->header.length + store->page.length;
    self->chunk.packed_bytes += span->length;
    store->plain_total += store->page.length;
    store->packed_total += span->length;
    return true;
}

static buffer *begin_data_page(column_writer *self)
{
    buffer *page = &self->store->page;
    page->length = 0;
    if (!self->stored->required)
        encode_levels(self->levels.data, self->page_rows, page);
    return page;
}

static bool end_data_page(column_writer *self, parquet_encoding encoding, error *err)
{
    page_span span;
    if (!store_page(self, PAGE_DATA, encoding, self->page_rows, &span, err))
        return false;
    buffer_append(&self->spans, &span, sizeof span);
    self->chunk.has_plain_pages |= encoding == ENCODING_PLAIN;
    self->page_rows = self->levels.length = self->values.length = 0;
    return buffer_check(&self->spans, err);
}

/* `last` goes straight into the page, so that long values never swell the column's own buffer. */
static bool flush_plain(column_writer *self, const dense_values *last, error *err)
{
    buffer *page = begin_data_page(self);
    size_t start = page->length;
    buffer_append_slice(page, buffer_slice(&self->values));
    encode_plain(self->layout, last, page);
    if (self->layout.physical == PHYSICAL_BOOLEAN)
        encode_booleans(page, start);
    return end_data_page(self, ENCODING_PLAIN, err);
}

static bool flush_indexes(column_writer *self, error *err)
{
    encode_indexes((const uint32_t *)self->values.data, self->values.length / sizeof(uint32_t),
                   encode_index_bits(self->entries.count), begin_data_page(self));
    return end_data_page(self, ENCODING_PLAIN_DICTIONARY, err);
}

/* Writes the open page with its values in place of their indexes. */
static bool flush_looked_up(column_writer *self, const dense_values *entries, error *err)
{
    buffer *page = begin_data_page(self);
    const uint32_t *indexes = (const uint32_t *)self->values.data;
    size_t count = self->values.length / sizeof *indexes;
    for (size_t i = 0, end = 1; i < count; i = end++) {
        while (end < count && indexes[end] == indexes[end - 1] + 1)
            end++;
        dense_values run = *entries;
        run.bools += indexes[i] * type_width(run.type);
        run.count = end - i;
        encode_plain(self->layout, &run, page);
    }
    return end_data_page(self, ENCODING_PLAIN, err);
}

static bool flush_dictionary(column_writer *self, const dense_values *entries, error *err)
{
    if (self->page_rows > 0 && !flush_indexes(self, err))
        return false;
    self->store->page.length = 0;
    encode_plain(self->layout, entries, &self->store->page);
    return store_page(self, PAGE_DICTIONARY, ENCODING_PLAIN_DICTIONARY, entries->count,
                      &self->chunk.dictionary_page, err);
}

bool column_writer_close_dictionary(column_writer *self, error *err)
{
    if (!uses_dictionary(self) || self->chunk.rows == 0)
        return true;
    chunk_state *chunk = &self->chunk;
    dense_values entries = dictionary_entries(&self->entries, self->stored->type);
    statistics_add(&chunk->range, &entries);
    size_t cost = dictionary_bytes(self) + chunk->indexed * encode_index_bits(entries.count) / 8;
    bool pays = cost < chunk->indexed_bytes;
    bool done = pays || self->spans.length > 0 ? flush_dictionary(self, &entries, err)
                                               : flush_looked_up(self, &entries, err);
    if (!pays && (chunk->indexed >= 1024 || chunk->indexed_bytes >= DICTIONARY_BYTES))
        self->plain_chunks = PLAIN_CHUNKS + 1;
    chunk->dictionary_closed = true;
    self->store->dictionary_memory -= dictionary_memory(&self->entries);
    dictionary_free(&self->entries);
    return done;
}

static bool add_indexed(column_writer *self, const dense_values *values, error *err)
{
    uint32_t *indexes = (uint32_t *)buffer_reserve(&self->values, values->count * sizeof *indexes);
    if (indexes == NULL)
        return error_memory(err);
    size_t before = dictionary_memory(&self->entries);
    if (!dictionary_add(&self->entries, values, indexes, err))
        return false;
    self->store->dictionary_memory += dictionary_memory(&self->entries) - before;
    self->values.length += values->count * sizeof *indexes;
    self->chunk.indexed += values->count;
    self->chunk.indexed_bytes += encode_plain_size(self->layout, values);
    if (dictionary_bytes(self) >= DICTIONARY_BYTES)
        return column_writer_close_dictionary(self, err);
    if (self->page_rows < PAGE_ROWS && self->values.length < self->store->page_bytes)
        return true;
    /* With so few repeats in a whole page, the dictionary would overflow before it paid. */
    if (self->entries.count * 50 > self->chunk.indexed * 49)
        return column_writer_close_dictionary(self, err);
    return flush_indexes(self, err);
}

static bool add_plain(column_writer *self, const dense_values *values, error *err)
{
    statistics_add(&self->chunk.range, values);
    if (self->page_rows >= PAGE_ROWS ||
        self->values.length + encode_plain_size(self->layout, values) >= self->store->page_bytes)
        return flush_plain(self, values, err);
    encode_plain(self->layout, values, &self->values);
    return buffer_check(&self->values, err);
}

static bool add_levels(column_writer *self, const uint8_t *validity, size_t count, error *err)
{
    uint8_t *at = buffer_reserve(&self->levels, count / 8 + 1);
    if (at == NULL)
        return error_memory(err);
    unsigned shift = self->page_rows % 8;
    at -= shift > 0;
    uint64_t carry = shift > 0 ? *at : 0;
    for (size_t row = 0; row < count; row += 64, at += 8) {
        uint64_t word = bitmap_word(validity, row, count);
        memcpy(at, &(uint64_t){carry | word << shift}, 8);
        carry = word >> 1 >> (63 - shift);
    }
    *at = (uint8_t)carry;
    self->page_rows += count;
    self->levels.length = (self->page_rows + 7) / 8;
    return true;
}

bool column_writer_add(column_writer *self, const column *values, size_t first, size_t count,
                       error *err)
{
    dense_values dense;
    if (!dense_from_column(values, self->stored->type, first, count, &self->store->dense, &dense,
                           err))
        return false;
    if (dense_size(&dense) > 4 * DICTIONARY_BYTES) { /* too much to copy on the off chance */
        if (!column_writer_close_dictionary(self, err))
            return false;
        self->chunk.dictionary_closed = true;
    }
    if (!add_levels(self, values->validity + first / 8, count, err))
        return false;
    self->chunk.rows += count;
    self->chunk.nulls += count - dense.count;
    return uses_dictionary(self) ? add_indexed(self, &dense, err) : add_plain(self, &dense, err);
}

bool column_writer_finish(column_writer *self, error *err)
{
    if (!column_writer_close_dictionary(self, err))
        return false;
    return self->page_rows == 0 ||
           flush_plain(self, &(dense_values){.type = self->stored->type}, err);
}

static void put_extreme(const column_writer *self, int id, bool greatest, thrift_writer *to)
{
    const extreme *kept = greatest ? &self->chunk.range.greatest : &self->chunk.range.least;
    union {
        int128 integer; /* whose low bytes are any narrower one */
        float single;
        double real;
    } value = {kept->integer};
    value_type type = self->stored->type;
    /* Both zeroes compare as equal, so a bound that is one of them must cover the other. */
    double real = kept->real != 0 ? kept->real : greatest ? 0.0 : -0.0;
    if (type == TYPE_FLOAT)
        value.single = (float)real;
    else if (type == TYPE_DOUBLE)
        value.real = real;
    buffer *plain = &self->store->page;
    plain->length = 0;
    encode_plain(self->layout, &(dense_values){type, 1, {&value}, NULL}, plain);
    size_t skipped = self->layout.physical == PHYSICAL_BYTES ? 4 : 0;
    to->bytes->failed |= plain->failed;
    if (!plain->failed)
        thrift_put_bytes(to, id, (slice){plain->data + skipped, plain->length - skipped});
}

static void put_statistics(const column_writer *self, thrift_writer *to)
{
    const statistics *range = &self->chunk.range;
    value_type type = self->stored->type;
    /* Engines sort NaN above all numbers, and would skip it by bounds that leave it out. */
    bool bounded = range->any && !range->has_nan && type != TYPE_NUMERIC &&
                   self->layout.physical != PHYSICAL_INT96;
    text_bound lower, upper;
    thrift_put_struct(to, 12);
    thrift_put_i64(to, 3, (int64_t)self->chunk.nulls);
    if (bounded && !type_is_bytes(type)) {
        put_extreme(self, 5, true, to);
        put_extreme(self, 6, false, to);
        thrift_put_bool(to, 7, true);
        thrift_put_bool(to, 8, true);
    } else if (bounded && statistics_text_bounds(range, type, &lower, &upper)) {
        thrift_put_bytes(to, 5, (slice){upper.data, upper.length});
        thrift_put_bytes(to, 6, (slice){lower.data, lower.length});
        thrift_put_bool(to, 7, upper.exact);
        thrift_put_bool(to, 8, lower.exact);
    }
    if ((type == TYPE_FLOAT || type == TYPE_DOUBLE) && !range->has_nan)
        thrift_put_i64(to, 9, 0);
    thrift_put_end(to);
}

void column_writer_describe(column_writer *self, uint64_t offset, thrift_writer *to)
{
    const chunk_state *chunk = &self->chunk;
    bool has_dictionary = chunk->dictionary_page.length > 0;
    thrift_put_struct(to, THRIFT_ITEM);
    thrift_put_i64(to, 2, 0);
    thrift_put_struct(to, 3);
    thrift_put_i32(to, 1, (int32_t)self->layout.physical);
    thrift_put_list(to, 2, THRIFT_I32, 1U + has_dictionary + chunk->has_plain_pages);
    thrift_put_i32(to, THRIFT_ITEM, ENCODING_RLE);
    if (has_dictionary)
        thrift_put_i32(to, THRIFT_ITEM, ENCODING_PLAIN_DICTIONARY);
    if (chunk->has_plain_pages)
        thrift_put_i32(to, THRIFT_ITEM, ENCODING_PLAIN);
    thrift_put_list(to, 3, THRIFT_BYTES, 1);
    thrift_put_text(to, THRIFT_ITEM, self->stored->name);
    thrift_put_i32(to, 4, (int32_t)self->store->compression);
    thrift_put_i64(to, 5, (int64_t)chunk->rows);
    thrift_put_i64(to, 6, (int64_t)chunk->plain_bytes);
    thrift_put_i64(to, 7, (int64_t)chunk->packed_bytes);
    thrift_put_i64(to, 9, (int64_t)(offset + chunk->dictionary_page.length));
    if (has_dictionary)
        thrift_put_i64(to, 11, (int64_t)offset);
    put_statistics(self, to);
    thrift_put_end(to);
    thrift_put_end(to);

    self->chunk = (chunk_state){0};
    self->spans.length = 0;
    self->plain_chunks -= self->plain_chunks > 0;
}

size_t column_writer_pending(const column_writer *self)
{
    if (!uses_dictionary(self))
        return self->values.length / (self->layout.physical == PHYSICAL_BOOLEAN ? 8 : 1);
    return dictionary_bytes(self) +
           self->values.length / sizeof(uint32_t) * encode_index_bits(self->entries.count) / 8;
}

void column_writer_free(column_writer *self)
{
    buffer_free(&self->spans);
    buffer_free(&self->levels);
    buffer_free(&self->values);
    dictionary_free(&self->entries);
}
