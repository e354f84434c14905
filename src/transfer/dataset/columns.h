/* The columns of files that are read with no table to say what they hold. */
#pragma once

#include "transfer/dataset/dataset.h"
#include "transfer/run.h"

/* Those of the first file and of its partition; --columns picks among them, or names those of
 * text with no header. --map-column-java gives them types. */
bool files_choose_columns(const run *this_run, const dataset *files, schema *columns, error *err);
