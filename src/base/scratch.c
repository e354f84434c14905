#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/process.h"

typedef struct {
    input base;
    const scratch_file *file;
    uint64_t position;
} scratch_input;

static const char *folder(void)
{
    const char *named = getenv("TMPDIR");
    return named != NULL && named[0] != '\0' ? named : "/tmp";
}

bool scratch_failed(error *err, int number, const char *action)
{
    (void)error_errno(err, number, "cannot %s a temporary file in %s", action, folder());
    err->kind = ERROR_GENERAL;
    return error_hint(err, "set TMPDIR to a local folder with room for the new rows");
}

static bool append(output *out, slice bytes, error *err)
{
    while (bytes.length > 0) {
        ssize_t written = write(((scratch_file *)out)->descriptor, bytes.data, bytes.length);
        if (written < 0 && errno != EINTR)
            return scratch_failed(err, errno, "write");
        if (written > 0)
            bytes = (slice){bytes.data + written, bytes.length - (size_t)written};
    }
    return true;
}

static bool finish(output *out, error *err)
{
    (void)out, (void)err;
    return true;
}

static void keep(output *out)
{
    (void)out;
}

bool scratch_open(scratch_file *opened, error *err)
{
    static const output_functions functions = {append, finish, keep};
    buffer name = {0};
    buffer_format(&name, "%s/ladle-XXXXXX", folder());
    char *path = buffer_text(&name, err);
    int descriptor = path != NULL ? mkostemp(path, O_CLOEXEC) : -1;
    bool done = path != NULL &&
                ((descriptor >= 0 && unlink(path) == 0) || scratch_failed(err, errno, "create"));
    if (done)
        *opened = (scratch_file){{.functions = &functions}, descriptor};
    else if (descriptor >= 0)
        close(descriptor);
    buffer_free(&name);
    return done;
}

void scratch_close(scratch_file *file)
{
    if (file->out.functions != NULL)
        close(file->descriptor);
    *file = (scratch_file){0};
}

bool scratch_read_at(const scratch_file *file, uint64_t offset, void *into, size_t length,
                     error *err)
{
    for (size_t done = 0; done < length;) {
        ssize_t got =
            pread(file->descriptor, (char *)into + done, length - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return scratch_failed(err, got == 0 ? EIO : errno, "read");
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static bool read_at(input *in, uint64_t offset, uint8_t *into, size_t length, error *err)
{
    return scratch_read_at(((scratch_input *)in)->file, offset, into, length, err);
}

static bool read_next(input *in, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    scratch_input *self = (scratch_input *)in;
    *got = capacity < in->size - self->position ? capacity : (size_t)(in->size - self->position);
    self->position += *got;
    return read_at(in, self->position - *got, into, *got, err);
}

static void free_input(input *in)
{
    free(in);
}

bool scratch_open_input(const scratch_file *file, input **opened, error *err)
{
    static const input_functions functions = {read_next, read_at, free_input};
    scratch_input *self = malloc(sizeof *self);
    if (self == NULL)
        return error_memory(err);
    *self = (scratch_input){{&functions, "a temporary file", file->out.written, true}, file, 0};
    *opened = &self->base;
    return true;
}

bool scratch_in_memory(slice content, int *descriptor, error *err)
{
    int first = memfd_create("ladle", MFD_CLOEXEC);
    bool done = first >= 0 && fchmod(first, S_IRUSR | S_IWUSR) == 0 &&
                pwrite(first, content.data, content.length, 0) == (ssize_t)content.length;
    *descriptor = done ? fcntl(first, F_DUPFD_CLOEXEC, PROCESS_STREAM_COUNT) : -1;
    done = *descriptor >= 0 || error_errno(err, errno, "cannot make a file in memory");
    if (first >= 0)
        close(first);
    return done;
}

const char *scratch_make_folder(const char *purpose, arena *memory, error *err)
{
    char *path = arena_format(memory, err, "%s/ladle-%s-XXXXXX", folder(), purpose);
    if (path == NULL || mkdtemp(path) != NULL)
        return path;
    (void)error_errno(err, errno, "cannot make a folder in %s", folder());
    return NULL;
}
