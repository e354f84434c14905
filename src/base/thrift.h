/* Apache Thrift's compact protocol (Parquet) and binary protocol (the Hive metastore). */
#pragma once

#include "base/cursor.h"

typedef enum { THRIFT_COMPACT, THRIFT_BINARY } thrift_protocol;

/* Numbered as in the binary protocol. */
typedef enum {
    THRIFT_STOP = 0,
    THRIFT_BOOL = 2,
    THRIFT_I8 = 3,
    THRIFT_DOUBLE = 4,
    THRIFT_I16 = 6,
    THRIFT_I32 = 8,
    THRIFT_I64 = 10,
    THRIFT_BYTES = 11,
    THRIFT_STRUCT = 12,
    THRIFT_MAP = 13,
    THRIFT_SET = 14,
    THRIFT_LIST = 15,
    THRIFT_UUID = 16,
} thrift_type;

typedef enum { THRIFT_CALL = 1, THRIFT_REPLY = 2, THRIFT_EXCEPTION = 3 } thrift_message_kind;

#define THRIFT_MAX_DEPTH 32

/* In place of a field's id: the value is an item of a list or map, or the outermost struct. */
#define THRIFT_ITEM (-1)

/* Set the first two members and zero the rest. Failures show in buffer_check. */
typedef struct {
    buffer *bytes;
    thrift_protocol protocol;
    unsigned depth;
    int last_ids[THRIFT_MAX_DEPTH];
} thrift_writer;

void thrift_put_bool(thrift_writer *to, int id, bool value);
void thrift_put_i8(thrift_writer *to, int id, int8_t value);
void thrift_put_i16(thrift_writer *to, int id, int16_t value);
void thrift_put_i32(thrift_writer *to, int id, int32_t value);
void thrift_put_i64(thrift_writer *to, int id, int64_t value);
void thrift_put_bytes(thrift_writer *to, int id, slice value);
void thrift_put_text(thrift_writer *to, int id, const char *value);

/* A value that is encoded already, as thrift_get_raw gives it. */
void thrift_put_raw(thrift_writer *to, int id, thrift_type type, slice encoded);

/* The struct's fields follow, then thrift_put_end. */
void thrift_put_struct(thrift_writer *to, int id);
void thrift_put_end(thrift_writer *to);

/* Exactly `count` items, or pairs of items, follow. */
void thrift_put_list(thrift_writer *to, int id, thrift_type item, size_t count);
void thrift_put_map(thrift_writer *to, int id, thrift_type key, thrift_type value, size_t count);

/* Binary protocol only. The struct of the arguments follows. */
void thrift_put_message(thrift_writer *to, thrift_message_kind kind, const char *name,
                        int32_t sequence);

/* A reader stands before one value, which a thrift_get_* takes; a value that is not taken is
 * skipped. After a failure all values are zero and all loops end, so one check at the end will do:
 *
 *     for (thrift_fields field = thrift_get_struct(from); thrift_next_field(from, &field);)
 *         if (field.id == 1)
 *             name = thrift_get_bytes(from);
 */
typedef struct {
    cursor bytes;
    thrift_protocol protocol;
    thrift_type type; /* of the value ahead; THRIFT_STOP once it is taken */
    uint8_t flag;     /* the compact code of a boolean field, which is its value; else 0 */
    bool malformed;   /* a failure without this means that more bytes are needed */
} thrift_reader;

typedef struct {
    int id;
} thrift_fields;

typedef struct {
    size_t count; /* of items or pairs; never more than there are bytes left */
    size_t left;
    thrift_type types[2];
} thrift_items;

/* Stands before a struct. */
thrift_reader thrift_reader_over(slice bytes, thrift_protocol protocol);

static inline bool thrift_failed(const thrift_reader *from)
{
    return from->bytes.failed;
}

/* Fails the reader over a value that makes no sense to the caller. */
void thrift_reject(thrift_reader *from);

bool thrift_get_bool(thrift_reader *from);
int64_t thrift_get_integer(thrift_reader *from); /* of any width */
slice thrift_get_bytes(thrift_reader *from);     /* borrowed from the input */

/* Skips the value, and returns its encoding. Not for a compact boolean. */
slice thrift_get_raw(thrift_reader *from);

/* Loops over fields and items must run to their end. A map's items are key, value, key, ... */
thrift_fields thrift_get_struct(thrift_reader *from);
bool thrift_next_field(thrift_reader *from, thrift_fields *field);
thrift_items thrift_get_list(thrift_reader *from); /* or set */
thrift_items thrift_get_map(thrift_reader *from);
bool thrift_next_item(thrift_reader *from, thrift_items *items);

/* Binary protocol only. The struct of the result or exception follows. */
thrift_message_kind thrift_get_message(thrift_reader *from, slice *name, int32_t *sequence);
