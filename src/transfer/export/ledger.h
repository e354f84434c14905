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

/* Logs what a failed export committed, and adds it to the report. Sorts the ledger. */
bool ledger_report(buffer *ledger, const export_plan *plan, error *err);
