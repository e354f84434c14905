#include "transfer/publish/guard.h"

#include <limits.h>
#include <stdlib.h>

#include "base/user.h"

static bool is_child_of(const char *path, const char *folder)
{
    return path_is_within(path, folder) && path_name(path) <= path + strlen(folder) + 1;
}

/* Whether `path` is or holds `folder`, whichever links either is named through. */
static bool holds(const char *path, const char *folder)
{
    char real_path[PATH_MAX], real_folder[PATH_MAX];
    if (folder == NULL || folder[0] != '/')
        return false;
    return path_is_within(folder, path) ||
           (realpath(path, real_path) != NULL && realpath(folder, real_folder) != NULL &&
            path_is_within(real_folder, real_path));
}

static const char *protected_as(const location *target)
{
    const char *path = target->path, *home = target->fs->home;
    if (strcmp(path, "/") == 0)
        return "is the root of its file system";
    if (target->fs->driver->uploads != NULL)
        return NULL;
    if (!location_is_local(target)) {
        bool is_home = is_child_of(path, "/user") || (home != NULL && path_is_within(home, path));
        return is_home ? "is or holds a home folder" : NULL;
    }
    user_account user;
    if (is_child_of(path, "/home") || holds(path, getenv("HOME")) ||
        (user_current(&user) && holds(path, user.home)))
        return "is or holds a home folder";
    return holds(path, home) ? "is or holds the working folder" : NULL;
}

bool guard_replacing(const location *target, error *err)
{
    const char *reason = protected_as(target);
    if (reason == NULL)
        return true;
    (void)error_set(err, "refusing to replace %s, which %s",
                    location_is_local(target) ? target->path : target->url, reason);
    return error_hint(err,
                      "name a folder that holds only this data; is a variable in the path empty?");
}
