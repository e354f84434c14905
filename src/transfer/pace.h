/* --max-rate. */
#pragma once

#include "batch/batch.h"
#include "transfer/run.h"

bool pace_check(const options *given, error *err);

/* Waits until these rows are due. All threads of a run share the rate. */
bool pace_wait(const run *this_run, const batch *rows, error *err);
