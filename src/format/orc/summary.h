/* The statistics of a column in a group of rows, a stripe or a file. */
#pragma once

#include "format/orc/orc.h"
#include "format/statistics.h"

/* A zeroed one has seen nothing. */
typedef struct {
    statistics bounds;
    uint64_t count; /* of values that are not NULL */
    uint64_t total; /* of their bytes, or of those that are true */
    double sum;
    bool has_null;
} summary;

/* Leaves the bounds of bytes to the caller, who may know them without a search. */
void summary_add(summary *self, const dense_values *added);

void summary_merge(summary *self, const summary *part, value_type type);

#define SUMMARY_ROOM 256

/* Packs it into `room`. `described` is NULL for the struct that holds the columns. */
ProtobufCBinaryData summary_pack(const summary *self, const field *described, uint8_t *room);
