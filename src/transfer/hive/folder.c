#include "transfer/hive/folder.h"

#include "fs/walk.h"
#include "transfer/publish/publish.h"

/* One folder has many spellings; only opening it gives the one that Ladle compares. */
bool hive_folder_is(const location *place, const char *url, bool *same, error *err)
{
    location other;
    *same = strcmp(url, place->url) == 0;
    if (*same)
        return true;
    if (!location_open(place->fs->job, url, &other, err))
        return false;
    *same = strcmp(other.url, place->url) == 0;
    location_close(&other);
    return true;
}

bool hive_folder_measure(const location *place, const char *path, hive_statistics *found,
                         error *err)
{
    found_files files = {0};
    bool ok = fs_walk(place->fs, path, &files, err) || err->kind == ERROR_NOT_FOUND;
    *found = (hive_statistics){.rows = -1, .files = files.count, .bytes = files.size};
    found_files_free(&files);
    return ok;
}

bool hive_folder_settle(const location *place, const char *path, bool *found, error *err)
{
    int authority = (int)(strlen(place->url) - strlen(place->path));
    location other = {.fs = place->fs, .path = path};
    other.url = arena_format(&other.memory, err, "%.*s%s", authority, place->url, path);
    bool ok = other.url != NULL && publication_settle_if_claimed(&other, found, err);
    arena_free(&other.memory);
    return ok;
}
