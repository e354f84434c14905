#include "fs/hdfs/packet.h"

#include <isa-l/crc.h>
#include <sys/param.h>

/* Protocol Buffers by hand, since the library allocates for each message. */
enum { VARINT = 0, FIXED64 = 1, BYTES = 2, FIXED32 = 5 };
#define TAG(field, type) ((field) << 3 | (type))

size_t checksums_size(checksum_scheme scheme, size_t length)
{
    size_t chunks = (length + scheme.chunk_size - 1) / scheme.chunk_size;
    return scheme.type == CHECKSUM_NONE ? 0 : chunks * sizeof(uint32_t);
}

static uint32_t checksum_at(checksum_scheme scheme, slice data, size_t start)
{
    size_t length = MIN(scheme.chunk_size, data.length - start);
    if (scheme.type == CHECKSUM_CRC32)
        return htobe32(crc32_gzip_refl(0, data.data + start, length));
    return htobe32(~crc32_iscsi((uint8_t *)data.data + start, (int)length, UINT32_MAX));
}

void checksums_compute(checksum_scheme scheme, slice data, uint8_t *sums)
{
    if (scheme.type == CHECKSUM_NONE)
        return;
    for (size_t at = 0; at < data.length; at += scheme.chunk_size, sums += sizeof(uint32_t)) {
        uint32_t sum = checksum_at(scheme, data, at);
        memcpy(sums, &sum, sizeof sum);
    }
}

size_t checksums_verify(checksum_scheme scheme, slice data, const uint8_t *sums)
{
    if (scheme.type == CHECKSUM_NONE)
        return data.length;
    for (size_t at = 0; at < data.length; at += scheme.chunk_size, sums += sizeof(uint32_t)) {
        uint32_t sum = checksum_at(scheme, data, at);
        if (memcmp(sums, &sum, sizeof sum) != 0)
            return at;
    }
    return data.length;
}

static uint8_t *put_field(uint8_t *at, uint8_t tag, uint64_t value, size_t size)
{
    value = htole64(value);
    *at++ = tag;
    return mempcpy(at, &value, size);
}

void packet_put_header(const packet_header *header, size_t sums_size, uint8_t *into)
{
    uint32_t payload = htobe32((uint32_t)(sizeof payload + sums_size + header->length));
    uint16_t fields = htobe16(PACKET_HEADER_SIZE - sizeof payload - sizeof fields);
    into = mempcpy(mempcpy(into, &payload, sizeof payload), &fields, sizeof fields);
    into = put_field(into, TAG(1, FIXED64), header->offset, 8);
    into = put_field(into, TAG(2, FIXED64), (uint64_t)header->sequence, 8);
    into = put_field(into, TAG(3, VARINT), header->is_last, 1);
    put_field(into, TAG(4, FIXED32), header->length, 4);
}

/* Returns the next field's tag. A field of bytes is skipped. */
static uint64_t take_field(cursor *from, uint64_t *value)
{
    uint64_t tag = cursor_varint(from), type = tag & 7;
    *value = type == FIXED64   ? cursor_le64(from)
             : type == FIXED32 ? cursor_le32(from)
                               : cursor_varint(from);
    if (type == BYTES)
        cursor_take(from, *value);
    return tag;
}

bool packet_parse_header(slice bytes, packet_header *header)
{
    *header = (packet_header){0};
    cursor from = cursor_over(bytes);
    for (uint64_t value; cursor_left(&from) > 0;) {
        uint64_t tag = take_field(&from, &value);
        if (tag == TAG(1, FIXED64))
            header->offset = value;
        else if (tag == TAG(2, FIXED64))
            header->sequence = (int64_t)value;
        else if (tag == TAG(3, VARINT))
            header->is_last = value != 0;
        else if (tag == TAG(4, FIXED32))
            header->length = (uint32_t)value;
    }
    return !from.failed && header->length <= PACKET_LIMIT;
}

bool packet_parse_ack(slice bytes, packet_ack *ack)
{
    *ack = (packet_ack){0};
    cursor from = cursor_over(bytes);
    for (uint64_t value; cursor_left(&from) > 0;) {
        uint64_t tag = take_field(&from, &value);
        if (tag == TAG(1, VARINT))
            ack->sequence = zigzag_decode(value);
        if (tag == TAG(2, VARINT) && value != 0) {
            ack->status = value;
            ack->bad_node = ack->replies;
        }
        ack->replies += tag == TAG(2, VARINT);
    }
    return !from.failed && ack->replies > 0;
}
