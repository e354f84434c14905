/* What an export tells of its end, in the log and in the report. */
#pragma once

#include "transfer/export/attempt.h"

bool export_summarize(const export_attempt *self, double seconds, error *err);

/* Adds to the error what state the target is in, and lists what was committed. */
void export_explain_failure(export_attempt *self, error *err);
