#include "fs/hadoop/protobuf.h"

void protobuf_append(buffer *into, const ProtobufCMessage *message)
{
    size_t length = protobuf_c_message_get_packed_size(message);
    buffer_append_varint(into, length);
    uint8_t *room = buffer_reserve(into, length);
    if (room != NULL)
        into->length += protobuf_c_message_pack(message, room);
}

typedef struct {
    arena *memory;
    error *err;
    bool failed;
} allocation;

static void *allocate(void *data, size_t size)
{
    allocation *from = data;
    void *room = arena_array(from->memory, 1, size, from->err);
    from->failed |= room == NULL;
    return room;
}

static void keep(void *data, void *pointer)
{
    (void)data;
    (void)pointer;
}

void *protobuf_parse(slice bytes, const ProtobufCMessageDescriptor *type, arena *memory, error *err)
{
    allocation from = {memory, err, false};
    ProtobufCAllocator allocator = {allocate, keep, &from};
    void *message = protobuf_c_message_unpack(type, &allocator, bytes.length, bytes.data);
    if (message == NULL && !from.failed)
        (void)error_set(err, "a message (%s) is malformed", type->short_name);
    return message;
}

void *protobuf_take(cursor *from, const ProtobufCMessageDescriptor *type, arena *memory, error *err)
{
    slice bytes = cursor_take(from, cursor_varint(from));
    if (!from->failed)
        return protobuf_parse(bytes, type, memory, err);
    (void)error_set(err, "a message (%s) is cut short", type->short_name);
    return NULL;
}

void *protobuf_copy(const ProtobufCMessage *message, arena *memory, error *err)
{
    buffer packed = {0};
    protobuf_append(&packed, message);
    cursor from = cursor_over(buffer_slice(&packed));
    void *copy =
        buffer_check(&packed, err) ? protobuf_take(&from, message->descriptor, memory, err) : NULL;
    buffer_free(&packed);
    return copy;
}
