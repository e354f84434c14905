/* The output of a columnar file. The finished parts of all columns wait in one buffer for their
 * turn, so that memory stays bounded however the bytes shift between columns. */
#pragma once

#include "base/stream.h"

/* Set `out` and zero the rest. */
typedef struct {
    output *out;
    uint64_t offset; /* in the file, of what is written next */
    buffer held;     /* its owner appends, and cuts it short */
    buffer staged;   /* small writes, gathered */
} spool;

/* Part of `held`. */
typedef struct {
    size_t start, length;
} span;

/* Call before a part is added: leaves `gap` bytes before it, for a header that is not known yet. */
bool spool_begin_part(spool *self, size_t gap, error *err);

/* Empties `held`, and gives back the room that a very long value took. */
void spool_clear(spool *self);

bool spool_write(spool *self, slice bytes, error *err);

/* Writes the parts in a buffer of spans, and empties that. */
bool spool_write_spans(spool *self, buffer *spans, error *err);

bool spool_flush(spool *self, error *err);
void spool_free(spool *self);
