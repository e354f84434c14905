/* Batches as they are, in a file of a publication's work folder, for a destination that only the
 * coordinator can write: a merge, or dynamic partitions. */
#pragma once

#include "fs/fs.h"
#include "transfer/import/destination.h"

bool relay_open_part(file_system *fs, const char *work, uint64_t number, progress *counts,
                     part **opened, error *err);

typedef struct {
    input *in;
    batch rows;
    buffer bytes;
} relay_reader;

/* The caller closes it either way. */
bool relay_reader_open(relay_reader *self, file_system *fs, const char *work, uint64_t number,
                       const schema *columns, error *err);

/* Fills `rows`; with none at the end. */
bool relay_reader_next(relay_reader *self, error *err);

void relay_reader_close(relay_reader *self);
