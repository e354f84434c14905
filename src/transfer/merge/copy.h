/* The second pass of a merge: copies the rows that are not marked. */
#pragma once

#include "engine/engine.h"
#include "transfer/import/destination.h"
#include "transfer/merge/results.h"

/* All is borrowed. */
typedef struct {
    const merge_plan *plan;
    const row_marks *marks;
    const losses *policy;
    bool has_spare_core;     /* to read on one thread and write on another */
    const task_group *group; /* the caller's */
} merge_copy;

/* The caller finishes the part. */
bool merge_copy_rows(const merge_copy *how, merge_result from, part *to, error *err);

/* A part that writes to `out`, and leaves that unfinished. It borrows all. */
bool merge_open_writer(const format *kind, const format_options *chosen, const schema *columns,
                       const losses *policy, output *out, part **opened, error *err);

/* Says that the file is no longer what the first pass read. Returns false. */
#define error_changed(err, file) error_set(err, "%s changed during the merge", (file)->label)
