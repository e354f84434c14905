/* File systems: byte streams, listing and renaming. A file system may be used from many threads;
 * each of its streams from one at a time. Paths that reach a driver are absolute and clean. */
#pragma once

#include "base/arena.h"
#include "base/context.h"
#include "base/stream.h"

typedef struct {
    const char *name; /* the last part of its path; set only in listings */
    bool is_folder;
    uint64_t size;
    int64_t modified; /* milliseconds since 1970 */
} fs_entry;

typedef struct {
    fs_entry *entries;
    size_t count;
    arena memory;
} fs_listing;

/* For drivers: adds a copy of the entry, name included. */
bool fs_listing_add(fs_listing *listing, const fs_entry *entry, error *err);
void fs_listing_free(fs_listing *listing);

typedef struct fs_driver fs_driver;

/* A driver's own state starts with this. */
typedef struct {
    const fs_driver *driver;
    const context *job;
    const char *home; /* where relative paths start; set by `connect` */
} file_system;

/* A missing path is ERROR_NOT_FOUND; one that is in the way, ERROR_EXISTS. */
struct fs_driver {
    const char *schemes[3];
    /* `authority` is what stands between // and the path, perhaps "". */
    bool (*connect)(const context *job, const char *scheme, const char *authority,
                    file_system **opened, error *err);
    void (*close)(file_system *fs);
    bool (*stat)(file_system *fs, const char *path, fs_entry *entry, error *err);
    bool (*list)(file_system *fs, const char *path, fs_listing *listing, error *err);
    bool (*open)(file_system *fs, const char *path, input **opened, error *err);
    /* A new file in a folder that exists; of two who try at once, one gets ERROR_EXISTS. */
    bool (*create)(file_system *fs, const char *path, output **opened, error *err);
    /* With its parents; it may exist. */
    bool (*make_folder)(file_system *fs, const char *path, error *err);
    /* Atomic and durable, for a file or a folder; `to` is the new path and must not exist. */
    bool (*rename)(file_system *fs, const char *from, const char *to, error *err);
    /* With all that is in it; it may be missing. */
    bool (*remove)(file_system *fs, const char *path, error *err);
};

/* A path on an open file system. */
typedef struct {
    file_system *fs; /* owned */
    const char *path;
    const char *url; /* with scheme and authority, free of secrets */
    arena memory;
} location;

/* Resolves a path as a user gives it, with fs.defaultFS, and connects. */
bool location_open(const context *job, const char *text, location *opened, error *err);
void location_close(location *place); /* takes a zeroed one */

/* Appends a whole file of at most `limit` bytes, named as a user gives it. */
bool fs_read_file(const context *job, const char *text, size_t limit, buffer *into, error *err);
