/* Protocol Buffers messages to buffers and from arenas. */
#pragma once

#include <protobuf-c/protobuf-c.h>

#include "base/arena.h"
#include "base/cursor.h"

static inline slice protobuf_slice(ProtobufCBinaryData bytes)
{
    return (slice){bytes.data, bytes.len};
}

static inline ProtobufCBinaryData protobuf_bytes(slice bytes)
{
    return (ProtobufCBinaryData){bytes.length, (uint8_t *)bytes.data};
}

/* Appends the message after its length as a varint. */
void protobuf_append(buffer *into, const ProtobufCMessage *message);

/* The message lives in `memory`. These return NULL and an error if they fail. */
void *protobuf_parse(slice bytes, const ProtobufCMessageDescriptor *type, arena *memory,
                     error *err);

/* The reverse of protobuf_append. */
void *protobuf_take(cursor *from, const ProtobufCMessageDescriptor *type, arena *memory,
                    error *err);

void *protobuf_copy(const ProtobufCMessage *message, arena *memory, error *err);
