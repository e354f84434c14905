/* What the files of this folder share. */
#pragma once

#include "base/cursor.h"
#include "format/format.h"

#define SEQUENCE_MAGIC "SEQ\6"
#define SEQUENCE_KEY_CLASS "org.apache.hadoop.io.LongWritable"
#define SEQUENCE_ESCAPE UINT32_MAX /* in the place of a length: a marker follows */

/* Gives each field the type that holds the value of Sqoop's Java field. */
void sequence_adapt_types(schema *columns);

/* Whether Sqoop wraps the field in a BlobRef or ClobRef. */
static inline bool sequence_is_large_object(const field *stored)
{
    if (stored->type == TYPE_BINARY)
        return stored->jdbc == JDBC_BLOB || stored->jdbc == JDBC_LONGVARBINARY;
    return stored->type == TYPE_STRING && stored->jdbc == JDBC_CLOB;
}

/* Hadoop's variable-length integer, for lengths: up to five bytes. */
static inline uint8_t *vint_put(uint8_t *at, size_t value)
{
    if (value <= 127) {
        *at = (uint8_t)value;
        return at + 1;
    }
    int count = 4 - __builtin_clz((uint32_t)value) / 8;
    *at++ = (uint8_t)(-112 - count);
    while (count-- > 0)
        *at++ = (uint8_t)(value >> 8 * count);
    return at;
}

/* Fails on a negative one. */
static inline size_t cursor_vint(cursor *from)
{
    uint8_t first = cursor_byte(from);
    if (first <= 127)
        return first;
    size_t value = 0;
    if (first < 0x8c || first > 0x8f)
        cursor_fail(from);
    for (unsigned count = 0x90U - first; !from->failed && count > 0; count--)
        value = value << 8 | cursor_byte(from);
    return value;
}

bool sequence_open_writer(const format_options *options, const schema *columns,
                          const losses *policy, output *out, writer **opened, error *err);
bool sequence_open_reader(const format_options *options, const schema *expected, input *in,
                          reader **opened, error *err);
