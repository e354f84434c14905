/* The second pass of a merge: copies the rows that are not marked. */
#pragma once

#include "engine/engine.h"
#include "transfer/destination.h"
#include "transfer/merge_scan.h"

/* `spans` has one for each of the files. */
bool merge_copy_rows(const dataset *files, const row_span *spans, const row_marks *marks,
                     const dataset_request *request, part *to, const task_group *group, error *err);
