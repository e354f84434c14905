/* The second pass of a merge: copies the rows that are not marked. */
#pragma once

#include "engine/engine.h"
#include "transfer/import/destination.h"
#include "transfer/merge/scan.h"

/* All is borrowed. */
typedef struct {
    const dataset *files;
    const row_span *spans; /* one for each file */
    const row_marks *marks;
    const dataset_request *request;
    part *to;
    const task_group *group; /* the caller's */
} merge_copy;

/* Reads on one thread and appends on another. The caller finishes the part. */
bool merge_copy_rows(const merge_copy *plan, error *err);
