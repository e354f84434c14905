#include "transfer/merge/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    input base;
    int descriptor;
    uint64_t position;
} scratch_input;

const char *scratch_folder(void)
{
    const char *folder = getenv("TMPDIR");
    return folder != NULL && folder[0] != '\0' ? folder : "/tmp";
}

static bool error_scratch(error *err, int number, const char *action)
{
    error_errno(err, number, "cannot %s a temporary file in %s", action, scratch_folder());
    err->kind = ERROR_GENERAL;
    return error_hint(err, "set TMPDIR to a local folder with room for the new rows");
}

static bool scratch_write(output *out, slice bytes, error *err)
{
    while (bytes.length > 0) {
        ssize_t written = write(((scratch_file *)out)->descriptor, bytes.data, bytes.length);
        if (written < 0 && errno != EINTR)
            return error_scratch(err, errno, "write");
        if (written > 0)
            bytes = (slice){bytes.data + written, bytes.length - (size_t)written};
    }
    return true;
}

static bool scratch_finish(output *out, error *err)
{
    (void)out;
    (void)err;
    return true;
}

static void scratch_release(output *out)
{
    (void)out;
}

static bool scratch_read_at(input *in, uint64_t offset, uint8_t *into, size_t length, error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t got = pread(((scratch_input *)in)->descriptor, into + done, length - done,
                            (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return error_scratch(err, got == 0 ? EIO : errno, "read");
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool scratch_read(input *in, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    scratch_input *self = (scratch_input *)in;
    *got = capacity < in->size - self->position ? capacity : (size_t)(in->size - self->position);
    self->position += *got;
    return scratch_read_at(in, self->position - *got, into, *got, err);
}

static void scratch_input_free(input *in)
{
    free(in);
}

static bool scratch_open_input(file_system *fs, const char *path, input **opened, error *err)
{
    static const input_functions functions = {scratch_read, scratch_read_at, scratch_input_free};
    const scratch_file *file = (const scratch_file *)((char *)fs - offsetof(scratch_file, fs));
    scratch_input *self = malloc(sizeof *self);
    (void)path;
    if (self == NULL)
        return error_memory(err);
    *self =
        (scratch_input){{&functions, "a temporary file", file->out.written}, file->descriptor, 0};
    *opened = &self->base;
    return true;
}

bool scratch_open(const context *job, scratch_file *opened, error *err)
{
    static const output_functions functions = {scratch_write, scratch_finish, scratch_release};
    static const fs_driver driver = {.open = scratch_open_input};
    buffer name = {0};
    buffer_format(&name, "%s/ladle-XXXXXX", scratch_folder());
    char *path = buffer_text(&name, err);
    int descriptor = path != NULL ? mkostemp(path, O_CLOEXEC) : -1;
    if (descriptor >= 0) {
        unlink(path);
        *opened =
            (scratch_file){{.functions = &functions}, {.driver = &driver, .job = job}, descriptor};
    } else if (path != NULL) {
        error_scratch(err, errno, "create");
    }
    buffer_free(&name);
    return descriptor >= 0;
}

void scratch_close(scratch_file *file)
{
    if (file->out.functions != NULL)
        close(file->descriptor);
    *file = (scratch_file){0};
}

bool marks_cover(const context *job, row_marks *marks, uint64_t rows, error *err)
{
    if (rows / 8 + sizeof *marks->words <= marks->bytes)
        return true;
    if (marks->file.out.functions == NULL && !scratch_open(job, &marks->file, err))
        return false;
    size_t bytes = (size_t)(rows / 4 / 65536 + 1) * 65536;
    /* Without the blocks in hand, a full disk would be a SIGBUS. */
    int failure = posix_fallocate(marks->file.descriptor, 0, (off_t)bytes);
    if (failure != 0)
        return error_scratch(err, failure, "write");
    void *words = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, marks->file.descriptor, 0);
    if (words == MAP_FAILED)
        return error_scratch(err, errno, "map");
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
