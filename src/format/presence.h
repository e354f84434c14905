/* For formats that store a row at a time, with one byte for NULL: steps from value to value. */
#pragma once

#include "base/bits.h"
#include "batch/batch.h"

/* A zeroed one is ready. */
typedef struct {
    buffer words; /* for each 64 columns, a word for each of 64 rows */
} presence;

/* Prepares the rows from `first`, a multiple of 64, up to the next. False if memory ran out. */
static HOT_PART bool presence_find(presence *self, const batch *rows, size_t first)
{
    size_t count = rows->schema->count;
    uint64_t *words = (uint64_t *)buffer_reserve(&self->words, (count + 64) * sizeof *words);
    for (size_t start = 0; words != NULL && start < count; start += 64) {
        for (size_t i = start; i < start + 64; i++)
            words[i] = i < count ? ((const uint64_t *)rows->columns[i].validity)[first / 64] : 0;
        bits_transpose(words + start);
    }
    return words != NULL;
}

/* A bit for each column that has a value in that row, from `start`, a multiple of 64, on. */
static HOT_PART uint64_t presence_of(const presence *self, size_t row, size_t start)
{
    return ((const uint64_t *)self->words.data)[start + row % 64];
}

/* Writes up to 64 times that byte, in room with BUFFER_SLACK bytes after it. */
static HOT_PART uint8_t *put_nulls(uint8_t *at, uint8_t byte, size_t count)
{
    memset(at, byte, 32);
    if (count > 32)
        memset(at + 32, byte, 32);
    return at + count;
}
