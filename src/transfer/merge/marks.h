/* One bit for each row, in a temporary file, so that the system can page it. */
#pragma once

#include "base/scratch.h"

/* A zeroed one is empty. */
typedef struct {
    scratch_file file;
    uint64_t *words;
    size_t bytes;
} row_marks;

/* Makes room for rows up to that number, unmarked. */
bool marks_cover(row_marks *marks, uint64_t rows, error *err);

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
