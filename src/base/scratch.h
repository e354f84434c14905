/* Temporary files with no name: the system removes them however the process ends. */
#pragma once

#include "base/arena.h"
#include "base/stream.h"

/* In TMPDIR. A zeroed one is closed. */
typedef struct {
    output out; /* appends */
    int descriptor;
} scratch_file;

bool scratch_open(scratch_file *opened, error *err);
void scratch_close(scratch_file *file);

bool scratch_read_at(const scratch_file *file, uint64_t offset, void *into, size_t length,
                     error *err);

/* Reads what has been written so far. The file must outlive it. */
bool scratch_open_input(const scratch_file *file, input **opened, error *err);

/* Says that the action, such as "write", failed with that errno. Returns false. */
bool scratch_failed(error *err, int number, const char *action);

/* A private file in memory, whose descriptor is none of those that a child process is given. */
bool scratch_in_memory(slice content, int *descriptor, error *err);

/* A new private folder in TMPDIR, which has a name, and stays. */
const char *scratch_make_folder(const char *purpose, arena *memory, error *err);
