#include "format/orc/sink.h"

#include "base/cursor.h"

#define HEADER_BYTES ((size_t)3)
/* After a chunk that shrank by less than a sixteenth, this many are stored as they are. */
#define STORED_CHUNKS 31

static void judge(sink *self, size_t plain, size_t packed)
{
    size_t tight = plain - (self->run_bytes > 0 ? plain * self->spare_bytes / self->run_bytes : 0);
    if (plain >= ORC_CHUNK_BYTES / 16 && packed * 16 > tight * 15)
        self->stored_chunks = STORED_CHUNKS;
    self->spare_bytes = self->run_bytes = 0;
}

static bool pack_chunk(sink *self, packer *chunks, slice plain, error *err)
{
    buffer *held = &chunks->file.held;
    size_t gap = chunks->blocks != NULL ? HEADER_BYTES : 0;
    if (!spool_begin_part(&chunks->file, gap, err))
        return false;
    size_t start = held->length;
    bool original = chunks->blocks == NULL || self->stored_chunks > 0;
    if (original) {
        self->stored_chunks = chunks->blocks != NULL ? self->stored_chunks - 1 : STORED_CHUNKS;
    } else {
        if (!block_compress(chunks->blocks, plain, held, err))
            return false;
        judge(self, plain.length, held->length - start);
        original = held->length - start >= plain.length;
    }
    if (original) {
        held->length = start;
        buffer_append_slice(held, plain);
    }
    uint32_t header = htole32((uint32_t)(held->length - start) * 2 + original);
    memcpy(held->data + start - gap, &header, gap);
    span whole = {start - gap, held->length - start + gap};
    buffer_append(&self->spans, &whole, sizeof whole);
    self->packed_bytes += whole.length;
    return buffer_check(held, err) && buffer_check(&self->spans, err);
}

/* Leaves what is less than a chunk. */
static bool pack_chunks(sink *self, packer *chunks, cursor *from, error *err)
{
    while (cursor_left(from) >= ORC_CHUNK_BYTES) {
        if (!pack_chunk(self, chunks, cursor_take(from, ORC_CHUNK_BYTES), err))
            return false;
    }
    return true;
}

bool sink_settle(sink *self, packer *chunks, error *err)
{
    if (!buffer_check(&self->held, err) || !buffer_check(&self->plain, err))
        return false;
    if (self->plain.length < ORC_CHUNK_BYTES)
        return true;
    cursor from = cursor_over(buffer_slice(&self->plain));
    if (!pack_chunks(self, chunks, &from, err))
        return false;
    self->plain.length = cursor_left(&from);
    memmove(self->plain.data, from.at, self->plain.length);
    return true;
}

bool sink_add_raw(sink *self, packer *chunks, slice bytes, error *err)
{
    cursor from = cursor_over(bytes);
    size_t missing = -self->plain.length % ORC_CHUNK_BYTES;
    if (bytes.length >= missing) {
        buffer_append_slice(&self->plain, cursor_take(&from, missing));
        if (!sink_settle(self, chunks, err) || !pack_chunks(self, chunks, &from, err))
            return false;
    }
    buffer_append_slice(&self->plain, cursor_take(&from, cursor_left(&from)));
    return buffer_check(&self->plain, err);
}

bool sink_write(sink *self, packer *chunks, uint64_t *length, error *err)
{
    size_t held = chunks->file.held.length;
    bool done =
        sink_settle(self, chunks, err) &&
        (self->plain.length == 0 || pack_chunk(self, chunks, buffer_slice(&self->plain), err)) &&
        spool_write_spans(&chunks->file, &self->spans, err);
    chunks->file.held.length = held;
    *length = self->packed_bytes;
    sink_free(self);
    return done;
}

void sink_free(sink *self)
{
    buffer_free(&self->held);
    buffer_free(&self->plain);
    buffer_free(&self->spans);
    *self = (sink){.stored_chunks = self->stored_chunks};
}
