#include "format/spool.h"

#include <sys/mman.h>

#define WRITE_BYTES ((size_t)256 << 10)
#define HUGE_PAGE ((size_t)2 << 20)
#define SMALL_FILE_BYTES ((size_t)1 << 20)
#define USUAL_ROOM ((size_t)44 << 20) /* for a row group or a stripe */

/* Faulting the room in by small pages would cost more than encoding what fills it. */
static void take_usual_room(buffer *held)
{
    uint8_t *room = buffer_reserve(held, USUAL_ROOM - held->length);
    if (room != NULL)
        (void)madvise(room + -(uintptr_t)room % HUGE_PAGE,
                      (USUAL_ROOM - held->length) / HUGE_PAGE * HUGE_PAGE - HUGE_PAGE,
                      MADV_HUGEPAGE);
}

bool spool_begin_part(spool *self, size_t gap, error *err)
{
    buffer *held = &self->held;
    if (held->length >= SMALL_FILE_BYTES && held->capacity < USUAL_ROOM / 2)
        take_usual_room(held);
    if (buffer_reserve(held, gap) == NULL || held->failed)
        return error_memory(err);
    held->length += gap;
    return true;
}

void spool_clear(spool *self)
{
    if (self->held.length > USUAL_ROOM || self->held.capacity > 2 * USUAL_ROOM)
        buffer_free(&self->held);
    self->held.length = 0;
}

bool spool_flush(spool *self, error *err)
{
    return output_drain(self->out, &self->staged, err);
}

bool spool_write(spool *self, slice bytes, error *err)
{
    self->offset += bytes.length;
    if (bytes.length >= WRITE_BYTES / 4)
        return spool_flush(self, err) && output_write(self->out, bytes, err);
    buffer_append_slice(&self->staged, bytes);
    return self->staged.length < WRITE_BYTES || spool_flush(self, err);
}

bool spool_write_spans(spool *self, buffer *spans, error *err)
{
    const span *parts = (const span *)spans->data;
    bool done = buffer_check(spans, err);
    for (size_t i = 0; done && i < spans->length / sizeof *parts; i++)
        done = spool_write(self, (slice){self->held.data + parts[i].start, parts[i].length}, err);
    spans->length = 0;
    return done;
}

void spool_free(spool *self)
{
    buffer_free(&self->held);
    buffer_free(&self->staged);
}
