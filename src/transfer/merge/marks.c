#include "transfer/merge/marks.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

bool marks_cover(row_marks *marks, uint64_t rows, error *err)
{
    if (rows / 8 + sizeof *marks->words <= marks->bytes)
        return true;
    if (marks->file.out.functions == NULL && !scratch_open(&marks->file, err))
        return false;
    size_t bytes = (size_t)(rows / 4 / 65536 + 1) * 65536;
    /* Without the blocks in hand, a full disk would be a SIGBUS. */
    int failure = posix_fallocate(marks->file.descriptor, 0, (off_t)bytes);
    if (failure != 0)
        return scratch_failed(err, failure, "write");
    void *words = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, marks->file.descriptor, 0);
    if (words == MAP_FAILED)
        return scratch_failed(err, errno, "map");
    if (marks->words != NULL)
        munmap(marks->words, marks->bytes);
    marks->words = words;
    marks->bytes = bytes;
    return true;
}

uint64_t marks_next(const row_marks *marks, uint64_t row, uint64_t end)
{
    for (; row < end; row = row / 64 * 64 + 64) {
        uint64_t word = marks->words[row / 64] >> row % 64;
        if (word != 0) {
            row += (uint64_t)__builtin_ctzll(word);
            break;
        }
    }
    return row < end ? row : end;
}

void marks_free(row_marks *marks)
{
    if (marks->words != NULL)
        munmap(marks->words, marks->bytes);
    scratch_close(&marks->file);
    *marks = (row_marks){0};
}
