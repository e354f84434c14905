/* Sorts one worker's rows into dynamic partitions, in bounded memory. */
#pragma once

#include "transfer/hive/load.h"

/* Rows wait in memory, and beyond a bound in a temporary file. Finishing the part writes one
 * partition after the other, so only one file is open however many there are. Borrows all. */
bool hive_spread_open(const context *job, hive_load *load, const hive_table *table,
                      const hive_match *match, unsigned number, unsigned count,
                      const losses *policy, part **opened, error *err);
