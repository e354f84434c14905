/* Compares the files of an import with its table. */
#pragma once

#include "transfer/run.h"

/* Prints the first differences, and fails if there are any. Changes nothing. */
bool verify_import(const run *this_run, error *err);
