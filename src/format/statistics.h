/* The least and the greatest of a column's values, by which readers skip parts of a file. */
#pragma once

#include "format/dense.h"

/* Longer texts are cut to about this length. */
#define STATISTICS_BYTES 64

typedef union {
    int128 integer; /* booleans, integers, unscaled decimals, dates and times */
    double real;
    struct {
        uint8_t length; /* STATISTICS_BYTES + 1 stands for anything longer */
        uint8_t data[STATISTICS_BYTES + 1];
    } text;
} extreme;

/* A zeroed one has seen nothing. Bytes, even of TYPE_NUMERIC, are ordered as unsigned bytes. */
typedef struct {
    bool any;     /* whether `least` and `greatest` are set */
    bool has_nan; /* which is neither */
    extreme least, greatest;
} statistics;

void statistics_add(statistics *self, const dense_values *added);

typedef struct {
    uint8_t data[STATISTICS_BYTES];
    size_t length;
    bool exact; /* else it lies beyond the values */
} text_bound;

/* Bounds on a column of bytes that has `any`; those of strings are valid UTF-8. False if no short
 * text lies above the values. */
bool statistics_text_bounds(const statistics *self, value_type type, text_bound *lower,
                            text_bound *upper);
