/* The files of the Hive table that --hcatalog-table names. */
#pragma once

#include "transfer/dataset/dataset.h"
#include "transfer/run.h"

/* Adds the files of the chosen partitions, each with what the metastore says of it. */
bool hive_source_open(const run *this_run, dataset *files, error *err);
