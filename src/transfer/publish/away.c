/* Files that other processes stage. An upload is private as it is. Elsewhere a file waits as
 * WORK/sent-NUMBER, which cannot be created once the work folder is gone. */
#include <inttypes.h>

#include "transfer/publish/intent.h"

static const char *sent_path(const commit_site *site, uint64_t number, error *err)
{
    return arena_format(site->memory, err, "%s/sent-%" PRIu64, site->work, number);
}

bool publication_stage_away(const location *target, const char *work, const char *name,
                            uint64_t number, buffer *ticket, output **opened, error *err)
{
    arena memory = {0};
    file_system *fs = target->fs;
    commit_site site = {fs, target->path, work, &memory, NULL};
    const char *path = sent_path(&site, number, err);
    bool done = fs->driver->uploads != NULL
                    ? commit_by_uploading.stage(&site, name, number, ticket, opened, err)
                    : path != NULL && fs->driver->create(fs, path, opened, err);
    arena_free(&memory);
    return done;
}

bool away_take_in(const commit_site *site, const char *name, uint64_t number, error *err)
{
    const fs_driver *driver = site->fs->driver;
    const char *from = sent_path(site, number, err);
    const char *to =
        path_join(site->memory, path_join(site->memory, site->work, "new", err), name, err);
    const char *folder = path_parent(site->memory, to, err);
    return from != NULL && folder != NULL &&
           (strchr(name, '/') == NULL || driver->make_folder(site->fs, folder, err)) &&
           driver->rename(site->fs, from, to, err);
}
