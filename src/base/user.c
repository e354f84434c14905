#include "base/user.h"

#include <pwd.h>
#include <unistd.h>

bool user_current(user_account *user)
{
    struct passwd entry, *found = NULL;
    if (getpwuid_r(geteuid(), &entry, user->room, sizeof user->room, &found) != 0 || found == NULL)
        return false;
    user->name = entry.pw_name;
    user->home = entry.pw_dir;
    return true;
}
