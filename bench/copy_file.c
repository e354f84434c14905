/* Copies one file through Ladle's file systems alone, to time and to test them without a database.
 *
 *   copy_file [-Dname=value]... FROM TO [OFFSET LENGTH]...
 *
 * FROM may be - for standard input, and TO for standard output. With ranges, only they are copied.
 */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/config.h"
#include "fs/fs.h"

#define STEP ((size_t)1 << 20)

static void print_line(void *listener, log_level level, const char *line)
{
    (void)listener;
    fprintf(stderr, "%s%s\n", level == LOG_WARNING ? "warning: " : "", line);
}

static bool read_stdin(input *in, uint8_t *into, size_t capacity, size_t *got, error *err)
{
    ssize_t count = read(STDIN_FILENO, into, capacity);
    *got = count > 0 ? (size_t)count : 0;
    return count >= 0 || error_errno(err, errno, "cannot read %s", in->name);
}

static bool write_stdout(output *out, slice bytes, error *err)
{
    (void)out;
    return (fwrite(bytes.data, 1, bytes.length, stdout) == bytes.length && fflush(stdout) == 0) ||
           error_errno(err, errno, "cannot write");
}

static bool copy(input *in, output *out, char **ranges, buffer *bytes, error *err)
{
    if (ranges[0] != NULL) {
        for (; ranges[0] != NULL && ranges[1] != NULL; ranges += 2) {
            uint64_t offset = strtoull(ranges[0], NULL, 10);
            if (!input_read_at(in, offset, strtoull(ranges[1], NULL, 10), bytes, err) ||
                !output_drain(out, bytes, err))
                return false;
        }
        return true;
    }
    if (buffer_reserve(bytes, STEP) == NULL)
        return error_memory(err);
    while (in->functions->read(in, bytes->data, STEP, &bytes->length, err)) {
        if (bytes->length == 0)
            return true;
        if (!output_drain(out, bytes, err))
            return false;
    }
    return false;
}

static bool run(const context *job, char **arguments, error *err)
{
    input standard_input = {&(input_functions){.read = read_stdin}, "-", INPUT_SIZE_UNKNOWN, false};
    output standard_output = {&(output_functions){.write = write_stdout}, 0};
    input *in = &standard_input;
    output *out = &standard_output;
    location from = {0}, to = {0};
    buffer bytes = {0};
    bool done =
        (strcmp(arguments[0], "-") == 0 || (location_open(job, arguments[0], &from, err) &&
                                            from.fs->driver->open(from.fs, from.path, &in, err))) &&
        (strcmp(arguments[1], "-") == 0 || (location_open(job, arguments[1], &to, err) &&
                                            to.fs->driver->create(to.fs, to.path, &out, err))) &&
        copy(in, out, arguments + 2, &bytes, err) && output_finish(out, err);
    buffer_free(&bytes);
    input_free(in);
    output_free(out);
    location_close(&from);
    location_close(&to);
    return done;
}

int main(int count, char **arguments)
{
    error err;
    context job = {.config = config_new(&err), .verbose = true, .log = print_line};
    bool done = job.config != NULL && config_load_site(job.config, &err);
    int next = 1;
    for (; done && next < count && text_starts_with(arguments[next], "-D"); next++) {
        char *value = arguments[next] + 2, *name = strsep(&value, "=");
        done = config_set(job.config, name, value != NULL ? value : "", &err);
    }
    done = done && (count - next >= 2 || error_set(&err, "FROM and TO are needed")) &&
           run(&job, arguments + next, &err);
    if (!done)
        fprintf(stderr, "error: %s\n  %s\n", err.message, err.hint);
    config_free(job.config);
    return !done;
}
