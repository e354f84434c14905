#include "fs/local/local_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Writing to the disk starts after this many bytes, so that little is left for the final sync. */
#define WRITE_BACK_STEP (4 << 20)

typedef struct {
    input base;
    int descriptor;
    char path[];
} local_input;

typedef struct {
    output base;
    int descriptor;
    uint64_t size, handed_to_disk;
    char path[];
} local_output;

static bool read_next(input *in, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    ssize_t count = TEMP_FAILURE_RETRY(read(((local_input *)in)->descriptor, into, capacity));
    if (count < 0)
        return error_errno(err, errno, "cannot read %s", in->name);
    *got = (size_t)count;
    return true;
}

static bool read_at(input *in, uint64_t offset, uint8_t *into, size_t length, error *err)
{
    int descriptor = ((local_input *)in)->descriptor;
    for (size_t done = 0; done < length;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(pread(descriptor, into + done, length - done, (off_t)(offset + done)));
        if (count < 0)
            return error_errno(err, errno, "cannot read %s", in->name);
        if (count == 0)
            return error_set(err, "%s became shorter while it was being read", in->name);
        done += (size_t)count;
    }
    return true;
}

static void free_input(input *in)
{
    close(((local_input *)in)->descriptor);
    free(in);
}

bool local_open(file_system *fs, const char *path, input **opened, error *err)
{
    static const input_functions file = {read_next, read_at, free_input};
    static const input_functions pipe = {read_next, NULL, free_input};
    (void)fs;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return error_errno(err, errno, "cannot read %s", path);
    struct stat status;
    int problem = fstat(descriptor, &status) != 0 ? errno : S_ISDIR(status.st_mode) ? EISDIR : 0;
    size_t path_size = strlen(path) + 1;
    local_input *self = problem == 0 ? malloc(sizeof *self + path_size) : NULL;
    if (self == NULL) {
        close(descriptor);
        return error_errno(err, problem != 0 ? problem : ENOMEM, "cannot read %s", path);
    }
    self->descriptor = descriptor;
    memcpy(self->path, path, path_size);
    self->base = S_ISREG(status.st_mode) ? (input){&file, self->path, (uint64_t)status.st_size}
                                         : (input){&pipe, self->path, INPUT_SIZE_UNKNOWN};
    *opened = &self->base;
    return true;
}

static bool write_all(output *out, slice bytes, error *err)
{
    local_output *self = (local_output *)out;
    for (size_t done = 0; done < bytes.length;) {
        ssize_t count =
            TEMP_FAILURE_RETRY(write(self->descriptor, bytes.data + done, bytes.length - done));
        if (count <= 0)
            return error_errno(err, count < 0 ? errno : ENOSPC, "cannot write %s", self->path);
        done += (size_t)count;
    }
    self->size += bytes.length;
    /* Only whole steps: a page under write-back may block the next write to it. */
    uint64_t waiting = (self->size - self->handed_to_disk) / WRITE_BACK_STEP * WRITE_BACK_STEP;
    if (waiting > 0) {
        /* Just advice. This form leaves any failure for fsync to report. */
        (void)sync_file_range(self->descriptor, (off_t)self->handed_to_disk, (off_t)waiting,
                              SYNC_FILE_RANGE_WRITE);
        self->handed_to_disk += waiting;
    }
    return true;
}

static bool finish(output *out, error *err)
{
    local_output *self = (local_output *)out;
    if (self->size > 0 && TEMP_FAILURE_RETRY(fsync(self->descriptor)) != 0)
        return error_errno(err, errno, "cannot write %s to the disk", self->path);
    int descriptor = self->descriptor;
    self->descriptor = -1;
    return close(descriptor) == 0 || error_errno(err, errno, "cannot close %s", self->path);
}

static void free_output(output *out)
{
    local_output *self = (local_output *)out;
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self);
}

bool local_create(file_system *fs, const char *path, output **opened, error *err)
{
    static const output_functions functions = {write_all, finish, free_output};
    (void)fs;
    size_t path_size = strlen(path) + 1;
    local_output *self = calloc(1, sizeof *self + path_size);
    if (self == NULL)
        return error_memory(err);
    self->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (self->descriptor < 0) {
        int problem = errno;
        free(self);
        return error_errno(err, problem, "cannot create %s", path);
    }
    self->base.functions = &functions;
    memcpy(self->path, path, path_size);
    *opened = &self->base;
    return true;
}
