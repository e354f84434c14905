/* Local files with no name, in TMPDIR: the system removes them however the process ends. */
#pragma once

#include "fs/fs.h"

/* A zeroed one is closed. It must not move while open. */
typedef struct {
    output out;     /* appends */
    file_system fs; /* on which `open` of any path reads the file; it does nothing else */
    int descriptor;
} scratch_file;

const char *scratch_folder(void);

bool scratch_open(const context *job, scratch_file *opened, error *err);
void scratch_close(scratch_file *file);

/* One bit for each row, in a scratch file, so that the system can page it. A zeroed one is empty.
 */
typedef struct {
    scratch_file file;
    uint64_t *words;
    size_t bytes;
} row_marks;

/* Makes room for rows up to that number, unmarked. */
bool marks_cover(const context *job, row_marks *marks, uint64_t rows, error *err);

static inline void marks_set(row_marks *marks, uint64_t row)
{
    marks->words[row / 64] |= UINT64_C(1) << row % 64;
}

static inline bool marks_has(const row_marks *marks, uint64_t row)
{
    return (marks->words[row / 64] >> row % 64 & 1) != 0;
}

/* The first marked row from `row` on; `end` if there is none before it. */
uint64_t marks_next(const row_marks *marks, uint64_t row, uint64_t end);

void marks_free(row_marks *marks);
