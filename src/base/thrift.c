#include "base/thrift.h"

#define BINARY_VERSION 0x80010000U
#define COMPACT_TRUE 1
#define COMPACT_FALSE 2
#define COMPACT_LONG_LIST 15

static const uint8_t compact_codes[] = {
    [THRIFT_BOOL] = COMPACT_TRUE,
    [THRIFT_I8] = 3,
    [THRIFT_I16] = 4,
    [THRIFT_I32] = 5,
    [THRIFT_I64] = 6,
    [THRIFT_DOUBLE] = 7,
    [THRIFT_BYTES] = 8,
    [THRIFT_LIST] = 9,
    [THRIFT_SET] = 10,
    [THRIFT_MAP] = 11,
    [THRIFT_STRUCT] = 12,
    [THRIFT_UUID] = 13,
};

static const uint8_t compact_types[16] = {
    THRIFT_STOP,   THRIFT_BOOL,  THRIFT_BOOL, THRIFT_I8,  THRIFT_I16, THRIFT_I32,    THRIFT_I64,
    THRIFT_DOUBLE, THRIFT_BYTES, THRIFT_LIST, THRIFT_SET, THRIFT_MAP, THRIFT_STRUCT, THRIFT_UUID,
};

static void put_compact_field(thrift_writer *to, int id, uint8_t code)
{
    int step = id - to->last_ids[to->depth];
    to->last_ids[to->depth] = id;
    if (step > 0 && step < 16) {
        buffer_append_byte(to->bytes, (uint8_t)(step << 4 | code));
    } else {
        buffer_append_byte(to->bytes, code);
        buffer_append_varint(to->bytes, zigzag_encode(id));
    }
}

static void put_field(thrift_writer *to, int id, thrift_type type)
{
    if (id == THRIFT_ITEM)
        return;
    if (to->protocol == THRIFT_COMPACT) {
        put_compact_field(to, id, compact_codes[type]);
    } else {
        buffer_append_byte(to->bytes, (uint8_t)type);
        buffer_append_be16(to->bytes, (uint16_t)id);
    }
}

static void put_size(thrift_writer *to, size_t size)
{
    if (to->protocol == THRIFT_COMPACT)
        buffer_append_varint(to->bytes, size);
    else
        buffer_append_be32(to->bytes, (uint32_t)size);
}

static void put_integer(thrift_writer *to, int id, thrift_type type, int64_t value)
{
    put_field(to, id, type);
    if (type == THRIFT_I8 || type == THRIFT_BOOL)
        buffer_append_byte(to->bytes, (uint8_t)value);
    else if (to->protocol == THRIFT_COMPACT)
        buffer_append_varint(to->bytes, zigzag_encode(value));
    else if (type == THRIFT_I16)
        buffer_append_be16(to->bytes, (uint16_t)value);
    else if (type == THRIFT_I32)
        buffer_append_be32(to->bytes, (uint32_t)value);
    else
        buffer_append_be64(to->bytes, (uint64_t)value);
}

void thrift_put_bool(thrift_writer *to, int id, bool value)
{
    uint8_t code = value ? COMPACT_TRUE : COMPACT_FALSE;
    if (to->protocol == THRIFT_BINARY)
        put_integer(to, id, THRIFT_BOOL, value);
    else if (id == THRIFT_ITEM)
        buffer_append_byte(to->bytes, code);
    else
        put_compact_field(to, id, code);
}

void thrift_put_i8(thrift_writer *to, int id, int8_t value)
{
    put_integer(to, id, THRIFT_I8, value);
}

void thrift_put_i16(thrift_writer *to, int id, int16_t value)
{
    put_integer(to, id, THRIFT_I16, value);
}

void thrift_put_i32(thrift_writer *to, int id, int32_t value)
{
    put_integer(to, id, THRIFT_I32, value);
}

void thrift_put_i64(thrift_writer *to, int id, int64_t value)
{
    put_integer(to, id, THRIFT_I64, value);
}

void thrift_put_bytes(thrift_writer *to, int id, slice value)
{
    put_field(to, id, THRIFT_BYTES);
    put_size(to, value.length);
    buffer_append_slice(to->bytes, value);
}

void thrift_put_text(thrift_writer *to, int id, const char *value)
{
    thrift_put_bytes(to, id, slice_of(value));
}

void thrift_put_raw(thrift_writer *to, int id, thrift_type type, slice encoded)
{
    put_field(to, id, type);
    buffer_append_slice(to->bytes, encoded);
}

void thrift_put_struct(thrift_writer *to, int id)
{
    put_field(to, id, THRIFT_STRUCT);
    if (to->depth + 1 == THRIFT_MAX_DEPTH)
        to->bytes->failed = true;
    else
        to->last_ids[++to->depth] = 0;
}

void thrift_put_end(thrift_writer *to)
{
    buffer_append_byte(to->bytes, THRIFT_STOP);
    if (to->depth > 0)
        to->depth--;
}

void thrift_put_list(thrift_writer *to, int id, thrift_type item, size_t count)
{
    put_field(to, id, THRIFT_LIST);
    if (to->protocol == THRIFT_BINARY) {
        buffer_append_byte(to->bytes, (uint8_t)item);
    } else if (count < COMPACT_LONG_LIST) {
        buffer_append_byte(to->bytes, (uint8_t)(count << 4 | compact_codes[item]));
        return;
    } else {
        buffer_append_byte(to->bytes, COMPACT_LONG_LIST << 4 | compact_codes[item]);
    }
    put_size(to, count);
}

void thrift_put_map(thrift_writer *to, int id, thrift_type key, thrift_type value, size_t count)
{
    put_field(to, id, THRIFT_MAP);
    if (to->protocol == THRIFT_BINARY)
        buffer_append_be16(to->bytes, (uint16_t)(key << 8 | value));
    put_size(to, count);
    if (to->protocol == THRIFT_COMPACT && count > 0)
        buffer_append_byte(to->bytes, (uint8_t)(compact_codes[key] << 4 | compact_codes[value]));
}

void thrift_put_message(thrift_writer *to, thrift_message_kind kind, const char *name,
                        int32_t sequence)
{
    buffer_append_be32(to->bytes, BINARY_VERSION | kind);
    thrift_put_text(to, THRIFT_ITEM, name);
    thrift_put_i32(to, THRIFT_ITEM, sequence);
}

thrift_reader thrift_reader_over(slice bytes, thrift_protocol protocol)
{
    return (thrift_reader){
        .bytes = cursor_over(bytes), .protocol = protocol, .type = THRIFT_STRUCT};
}

void thrift_reject(thrift_reader *from)
{
    from->malformed |= !thrift_failed(from);
    cursor_fail(&from->bytes);
}

static void take_value(thrift_reader *from, thrift_type expected)
{
    if (from->type != expected)
        thrift_reject(from);
    from->type = THRIFT_STOP;
}

/* Whatever is counted takes at least a byte, which bounds loops and allocations. */
static size_t checked_size(thrift_reader *from, uint64_t size)
{
    if (size > INT32_MAX)
        thrift_reject(from);
    if (size > cursor_left(&from->bytes))
        cursor_fail(&from->bytes);
    return thrift_failed(from) ? 0 : (size_t)size;
}

static size_t get_size(thrift_reader *from)
{
    return checked_size(from, from->protocol == THRIFT_COMPACT ? cursor_varint(&from->bytes)
                                                               : cursor_be32(&from->bytes));
}

bool thrift_get_bool(thrift_reader *from)
{
    take_value(from, THRIFT_BOOL);
    uint8_t code = from->flag != 0 ? from->flag : cursor_byte(&from->bytes);
    from->flag = 0;
    return code == 1;
}

int64_t thrift_get_integer(thrift_reader *from)
{
    thrift_type type = from->type;
    take_value(from,
               type == THRIFT_I8 || type == THRIFT_I16 || type == THRIFT_I32 ? type : THRIFT_I64);
    if (type == THRIFT_I8)
        return (int8_t)cursor_byte(&from->bytes);
    if (from->protocol == THRIFT_COMPACT)
        return zigzag_decode(cursor_varint(&from->bytes));
    if (type == THRIFT_I16)
        return (int16_t)cursor_be16(&from->bytes);
    if (type == THRIFT_I32)
        return (int32_t)cursor_be32(&from->bytes);
    return (int64_t)cursor_be64(&from->bytes);
}

slice thrift_get_bytes(thrift_reader *from)
{
    take_value(from, THRIFT_BYTES);
    return cursor_take(&from->bytes, get_size(from));
}

thrift_fields thrift_get_struct(thrift_reader *from)
{
    take_value(from, THRIFT_STRUCT);
    return (thrift_fields){0};
}

thrift_items thrift_get_list(thrift_reader *from)
{
    take_value(from, from->type == THRIFT_SET ? THRIFT_SET : THRIFT_LIST);
    uint8_t head = cursor_byte(&from->bytes);
    bool compact = from->protocol == THRIFT_COMPACT;
    thrift_type type = (thrift_type)(compact ? compact_types[head & 15] : head);
    size_t count =
        compact && head >> 4 != COMPACT_LONG_LIST ? checked_size(from, head >> 4) : get_size(from);
    return (thrift_items){count, count, {type, type}};
}

thrift_items thrift_get_map(thrift_reader *from)
{
    take_value(from, THRIFT_MAP);
    uint16_t types = from->protocol == THRIFT_BINARY ? cursor_be16(&from->bytes) : 0;
    size_t count = get_size(from);
    if (from->protocol == THRIFT_COMPACT && count > 0) {
        uint8_t codes = cursor_byte(&from->bytes);
        types = (uint16_t)(compact_types[codes >> 4] << 8 | compact_types[codes & 15]);
    }
    return (thrift_items){
        count, count * 2, {(thrift_type)(types >> 8), (thrift_type)(types & 255)}};
}

static bool enter_field(thrift_reader *from, thrift_fields *field)
{
    uint8_t head = cursor_byte(&from->bytes);
    if (head == THRIFT_STOP)
        return false;
    if (from->protocol == THRIFT_BINARY) {
        from->type = (thrift_type)head;
        field->id = (int16_t)cursor_be16(&from->bytes);
    } else {
        from->type = (thrift_type)compact_types[head & 15];
        from->flag = from->type == THRIFT_BOOL ? head & 15 : 0;
        field->id = (int16_t)(head >> 4 != 0 ? field->id + (head >> 4)
                                             : zigzag_decode(cursor_varint(&from->bytes)));
    }
    if (from->type == THRIFT_STOP)
        thrift_reject(from);
    return !thrift_failed(from);
}

static bool enter_item(thrift_reader *from, thrift_items *items)
{
    if (items->left == 0)
        return false;
    from->type = items->types[items->left-- & 1];
    if (from->type == THRIFT_STOP)
        thrift_reject(from);
    return !thrift_failed(from);
}

/* NOLINTNEXTLINE(misc-no-recursion): THRIFT_MAX_DEPTH bounds it */
static void skip_value(thrift_reader *from, unsigned depth)
{
    thrift_type type = from->type;
    if (type == THRIFT_STOP)
        return;
    if (depth == THRIFT_MAX_DEPTH) {
        thrift_reject(from);
    } else if (type == THRIFT_STRUCT) {
        for (thrift_fields field = thrift_get_struct(from); enter_field(from, &field);)
            skip_value(from, depth + 1);
    } else if (type == THRIFT_MAP || type == THRIFT_SET || type == THRIFT_LIST) {
        thrift_items items = type == THRIFT_MAP ? thrift_get_map(from) : thrift_get_list(from);
        while (enter_item(from, &items))
            skip_value(from, depth + 1);
    } else if (type == THRIFT_BOOL) {
        thrift_get_bool(from);
    } else if (type == THRIFT_BYTES) {
        thrift_get_bytes(from);
    } else if (type == THRIFT_DOUBLE || type == THRIFT_UUID) {
        cursor_take(&from->bytes, type == THRIFT_DOUBLE ? 8 : 16);
    } else {
        thrift_get_integer(from);
    }
    from->type = THRIFT_STOP;
}

bool thrift_next_field(thrift_reader *from, thrift_fields *field)
{
    skip_value(from, 0);
    return enter_field(from, field);
}

bool thrift_next_item(thrift_reader *from, thrift_items *items)
{
    skip_value(from, 0);
    return enter_item(from, items);
}

slice thrift_get_raw(thrift_reader *from)
{
    const uint8_t *start = from->bytes.at;
    skip_value(from, 0);
    return slice_between(start, from->bytes.at);
}

thrift_message_kind thrift_get_message(thrift_reader *from, slice *name, int32_t *sequence)
{
    uint32_t head = cursor_be32(&from->bytes);
    if ((head & 0xffff0000U) != BINARY_VERSION)
        thrift_reject(from);
    *name = cursor_take(&from->bytes, get_size(from));
    *sequence = (int32_t)cursor_be32(&from->bytes);
    from->type = THRIFT_STRUCT;
    return (thrift_message_kind)(head & 0xff);
}
