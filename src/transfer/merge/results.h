/* Which files a merge rewrites, and into how many. */
#pragma once

#include "transfer/merge/scan.h"

/* Rows `first` to `end` - 1 of a file. */
typedef struct {
    dataset_file file;
    row_span span; /* of all of it */
    uint64_t first, end;
    bool is_old;
} merge_piece;

typedef struct {
    const merge_piece *pieces;
    size_t count;
} merge_result;

typedef struct {
    merge_result *results;
    size_t result_count;
    const dataset_file **untouched; /* the older files that stay as they are */
    size_t untouched_count;
} merge_results;

bool merge_plan_results(const merge_plan *plan, const merge_scan *found, arena *memory,
                        merge_results *planned, error *err);

/* The piece's file alone, which it borrows. */
dataset merge_piece_file(const merge_plan *plan, const merge_piece *piece);
