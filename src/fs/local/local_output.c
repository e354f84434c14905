#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "fs/local/direct_writer.h"
#include "fs/local/local_streams.h"

/* Writing to the disk starts after each step of this many bytes, so that little is left for the
 * final sync. After DIRECT_FROM bytes, the cache is passed by where that can be done. */
#define WRITE_BACK_STEP ((size_t)4 << 20)
#define DIRECT_FROM (2 * WRITE_BACK_STEP)

/* What finishing does with a small file. */
typedef enum { SYNC, START_WRITING, LEAVE_IN_MEMORY } ending;

typedef struct {
    output base;
    int descriptor;
    ending if_small;
    uint64_t cached; /* bytes written through the page cache */
    direct_writer *direct;
    char path[];
} local_output;

/* Just advice. This form leaves any failure for fsync to report. */
static void start_write_back(const local_output *self)
{
    uint64_t start = (self->cached - 1) / WRITE_BACK_STEP * WRITE_BACK_STEP;
    (void)sync_file_range(self->descriptor, (off_t)start, 0, SYNC_FILE_RANGE_WRITE);
}

static bool write_bytes(output *out, slice bytes, error *err)
{
    local_output *self = (local_output *)out;
    int problem = 0;
    while (problem == 0 && bytes.length > 0 && self->direct == NULL) {
        size_t room = WRITE_BACK_STEP - self->cached % WRITE_BACK_STEP;
        size_t length = bytes.length < room ? bytes.length : room;
        problem = write_fully(self->descriptor, (slice){bytes.data, length});
        bytes = (slice){bytes.data + length, bytes.length - length};
        self->cached += length;
        if (problem == 0 && length == room)
            start_write_back(self);
        if (problem == 0 && self->cached == DIRECT_FROM)
            self->direct = direct_writer_start(self->descriptor);
    }
    if (problem == 0 && self->direct != NULL)
        problem = direct_writer_add(self->direct, bytes);
    return problem == 0 || error_errno(err, problem, "cannot write %s", self->path);
}

static bool finish(output *out, error *err)
{
    local_output *self = (local_output *)out;
    int problem = self->direct != NULL ? direct_writer_finish(self->direct) : 0;
    if (problem != 0)
        return error_errno(err, problem, "cannot write %s", self->path);
    ending how = self->cached == 0                ? LEAVE_IN_MEMORY
                 : self->cached < WRITE_BACK_STEP ? self->if_small
                                                  : SYNC;
    if (how == START_WRITING)
        start_write_back(self);
    if (how == SYNC && TEMP_FAILURE_RETRY(fsync(self->descriptor)) != 0)
        return error_errno(err, errno, "cannot write %s to the disk", self->path);
    int descriptor = self->descriptor;
    self->descriptor = -1;
    return close(descriptor) == 0 || error_errno(err, errno, "cannot close %s", self->path);
}

static void free_output(output *out)
{
    local_output *self = (local_output *)out;
    direct_writer_free(self->direct);
    if (self->descriptor >= 0)
        close(self->descriptor);
    free(self);
}

static bool create(file_system *fs, const char *path, ending if_small, output **opened, error *err)
{
    static const output_functions functions = {write_bytes, finish, free_output};
    unsigned mode = 0666 & ~((local_files *)fs)->umask;
    size_t path_size = strlen(path) + 1;
    local_output *self = calloc(1, sizeof *self + path_size);
    if (self == NULL)
        return error_memory(err);
    self->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (self->descriptor < 0) {
        int problem = errno;
        free(self);
        return error_errno(err, problem, "cannot create %s", path);
    }
    self->base.functions = &functions;
    self->if_small = if_small;
    memcpy(self->path, path, path_size);
    *opened = &self->base;
    return true;
}

bool local_create(file_system *fs, const char *path, output **opened, error *err)
{
    return create(fs, path, SYNC, opened, err);
}

bool local_create_unsynced(file_system *fs, const char *path, output **opened, error *err)
{
    return create(fs, path, START_WRITING, opened, err);
}

bool local_create_in_tree(file_system *fs, const char *path, output **opened, error *err)
{
    return create(fs, path, LEAVE_IN_MEMORY, opened, err);
}
