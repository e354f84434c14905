/* Opening one file of a dataset. */
#pragma once

#include "transfer/dataset/dataset.h"

/* A zeroed one is closed. It must not move while it is open. */
typedef struct {
    input counted; /* what the reader reads */
    input *in;
    atomic_uint_least64_t *bytes_read;
    const format *format;
    format_options options;
    const dataset_file *file;
    const dataset_request *request;
    schema expected; /* what was offered to a format that has no schema */
    bool *optional;
    reader *reader;
    bool named; /* whether the file itself names its columns */
} open_file;

/* The reader's columns have the wanted ones' names wherever the file has none of its own.
 * `request->wanted` may be empty. The caller closes it either way, and names it in errors. */
bool open_file_start(open_file *self, const dataset *set, size_t index,
                     const dataset_request *request, error *err);
void open_file_close(open_file *self);

/* Before any row is read: moves to that row or an earlier one, and returns which. */
uint64_t open_file_seek(open_file *self, uint64_t row);

/* The position of that column in the file's partition, or NO_COLUMN. */
size_t partition_find(const dataset_file *file, const schema *columns, size_t index);

/* Puts the file's name in front of a message that lacks it. Returns false. */
bool dataset_error_in(const dataset_file *file, error *err);
