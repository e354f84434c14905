/* 64-bit hashes of values and rows. They catch accidents, not forgery. */
#pragma once

#include "batch/batch.h"

typedef struct {
    const batch *rows;
    const char *replacement; /* of \n, \r and \001 in strings, or NULL */
    buffer scratch;          /* the caller checks and frees it */
} hashed_rows;

/* A hash for each of `count` values of a column, from row `first` on. */
void hash_values(hashed_rows *from, size_t index, size_t first, size_t count, uint64_t *hashes);

/* Adds a column's hashes to those of the rows so far. Another hash always gives another result. */
void hash_chain(uint64_t *rows, const uint64_t *added, size_t count);
