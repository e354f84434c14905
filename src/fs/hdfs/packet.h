/* The packets in which a block travels, and their acknowledgements. A packet is two lengths, a
 * header, a checksum for each chunk of the data, and the data. */
#pragma once

#include "base/cursor.h"

#define PACKET_LIMIT (16 << 20)
#define PACKET_HEADER_SIZE 31 /* as we write it, with the lengths */
#define PACKET_HEARTBEAT (-1) /* a sequence number */

enum { CHECKSUM_NONE, CHECKSUM_CRC32, CHECKSUM_CRC32C };

typedef struct {
    uint32_t type, chunk_size;
} checksum_scheme;

/* How many bytes of checksums go with that much data. */
size_t checksums_size(checksum_scheme scheme, size_t length);

void checksums_compute(checksum_scheme scheme, slice data, uint8_t *sums);

/* How much of the data, in whole chunks from the start, is as the checksums say. */
size_t checksums_verify(checksum_scheme scheme, slice data, const uint8_t *sums);

typedef struct {
    uint64_t offset; /* in the block */
    int64_t sequence;
    bool is_last;
    uint32_t length; /* of the data */
} packet_header;

/* Writes PACKET_HEADER_SIZE bytes. */
void packet_put_header(const packet_header *header, size_t sums_size, uint8_t *into);

/* From the bytes that follow the two lengths. */
bool packet_parse_header(slice bytes, packet_header *header);

typedef struct {
    int64_t sequence;
    size_t replies;  /* one from each node, up to one that failed */
    size_t bad_node; /* the last to report a failure, if `status` is not 0 */
    uint64_t status;
} packet_ack;

bool packet_parse_ack(slice bytes, packet_ack *ack);
