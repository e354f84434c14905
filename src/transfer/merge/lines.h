/* The second pass of a merge of text, which carries lines over as they are. */
#pragma once

#include "transfer/merge/copy.h"

/* Whether the result may be written in this way. */
bool merge_lines_suit(const merge_plan *plan);

/* Writes the file of that name, to which the codec's extension is added. New records, and files
 * that are in another layout or have records of several lines, are read and written as values. */
bool merge_copy_lines(const merge_copy *how, merge_result from, const char *name, error *err);
