/* ORC's run-length encodings. Each function appends to a sink's `plain`, or holds values back until
 * their runs are ended. */
#pragma once

#include "format/orc/sink.h"

/* Integers, in version 2. */
void sink_add_integers(sink *self, const int64_t *values, size_t count, bool is_signed);
void sink_end_integers(sink *self, bool is_signed);
void sink_repeat_signed(sink *self, int64_t value, size_t count); /* holds nothing back */

/* Bits `first` to `first + count` of a bitmap. Those that do not fill a byte stay held at the end,
 * unless it is to `pad` them. */
void sink_add_bits(sink *self, const uint8_t *bitmap, size_t first, size_t count);
void sink_end_bits(sink *self, bool pad);

/* Encodes the bytes in `held`. */
void sink_end_bytes(sink *self);
