/* Compares two collections of rows, in any order and in fixed memory.
 *
 * In a first pass each row's hash is added to, or taken from, one of many sums, chosen by its key.
 * The sides are equal if all sums come to zero. If not, a second pass keeps the rows of the first
 * few sums that did not, and those are compared value by value. */
#pragma once

#include "transfer/dataset/dataset.h"

typedef struct tally tally;

/* All is borrowed. */
typedef struct {
    const schema *columns;
    size_t first_column;     /* those before it are not compared */
    const bool *in_key;      /* by column; NULL if rows have no key */
    const dataset *files;    /* for the places of rows */
    const char *replacement; /* of \n, \r and \001 in the table's strings, or NULL */
} tally_plan;

bool tally_open(const tally_plan *plan, tally **opened, error *err);

/* Takes rows that this reader just gave, or with NULL rows of the table; from any thread. In the
 * second pass the files come first. */
bool tally_add(tally *self, const batch *rows, const dataset_reader *from, error *err);

bool tally_is_even(const tally *self);

bool tally_begin_second_pass(tally *self, error *err);

/* Appends a line for each of the first differences. */
void tally_describe(const tally *self, buffer *text);

void tally_free(tally *self); /* takes NULL */
