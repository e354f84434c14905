/* Which rows of the input went where. */
#pragma once

#include "transfer/export/input.h"

/* Rows that follow each other in one file. */
typedef struct {
    dataset_place first;
    uint64_t count, last_line;
} row_span;

/* A ledger is a buffer of spans. Adding one that continues the last only lengthens that. */
void ledger_add(buffer *ledger, row_span span);
void ledger_add_all(buffer *ledger, const buffer *other);

/* Where the row came from that has `ordinal` rows before it; `line` stays 0. */
bool ledger_find(const buffer *ledger, uint64_t ordinal, dataset_place *place);

/* Appends the spans in order to an empty ledger, joined where they meet. Sorts `ledger`. */
void ledger_sort_into(buffer *sorted, buffer *ledger);

/* Of the `most` rows from `place` on: how many at their start are all in the sorted ledger, or all
 * missing from it. *listed tells which. */
size_t ledger_alike(const buffer *sorted, dataset_place place, size_t most, bool *listed);

/* Logs what a failed export committed, and adds it to the report. Sorts the ledger. */
bool ledger_report(buffer *ledger, const export_plan *plan, error *err);
