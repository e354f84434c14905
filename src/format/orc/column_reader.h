/* One column of the stripe that is being read. */
#pragma once

#include "format/foreign_time.h"
#include "format/orc/decode.h"

/* What the columns of a stripe share. */
typedef struct {
    bool hybrid_calendar;
    named_zone *zone;     /* the writer's; NULL if no column needs it */
    int32_t epoch_offset; /* of that zone at ORC_EPOCH */
    buffer work;
} stripe_facts;

typedef struct {
    uint32_t id;
    orc_kind kind;
    stripe_facts *stripe;
    source streams[STREAM_INDEX];
    bool has_present, has_dictionary;
    buffer words, word_ends; /* the dictionary; the ends are of size_t, after a zero */
    size_t dictionary_share;
    /* Strings are looked at ahead, to bound a batch in bytes: each row's length or word, or -1. */
    buffer ahead;
    size_t ahead_position;
} orc_field;

/* After `streams` and `has_present` are set. */
bool orc_field_begin_stripe(orc_field *self, const Orc__Encoding *encoding, error *err);

/* For a column of bytes, before orc_field_read: adds the bytes of each of the next `count` rows,
 * which the stripe has, to `weights`. */
bool orc_field_weigh(orc_field *self, size_t count, size_t *weights, error *err);

bool orc_field_read(orc_field *self, const field *type, column *values, size_t count, error *err);

/* Fails if the streams hold more than the stripe's rows. */
bool orc_field_end_stripe(const orc_field *self, error *err);

void orc_field_free(orc_field *self);
