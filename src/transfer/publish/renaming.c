/* Commits where renaming is atomic. New files wait in WORK/new; dropped ones go to WORK/old-N. */
#include <stdlib.h>

#include "transfer/publish/intent.h"
#include "transfer/publish/survey.h"

static const char *staged_path(const commit_site *site, const char *name, error *err)
{
    return path_join(site->memory, path_join(site->memory, site->work, "new", err), name, err);
}

static const char *target_path(const commit_site *site, const char *name, error *err)
{
    return path_join(site->memory, site->target, name, err);
}

static const char *dropped_path(const commit_site *site, size_t number, error *err)
{
    return arena_format(site->memory, err, "%s/old-%zu", site->work, number);
}

/* These take a NULL path for a failed allocation. */
static bool look(const commit_site *site, const char *path, fs_entry *entry, bool *exists,
                 error *err)
{
    return path != NULL && fs_exists(site->fs, path, entry, exists, err);
}

static bool move(const commit_site *site, const char *from, const char *to, error *err)
{
    return from != NULL && to != NULL && site->fs->driver->rename(site->fs, from, to, err);
}

static bool sync_parent(const commit_site *site, const char *path, error *err)
{
    return fs_sync_folder(site->fs, path_parent(site->memory, path, err), err);
}

static bool move_durably(const commit_site *site, const char *from, const char *to, error *err)
{
    return move(site, from, to, err) && sync_parent(site, to, err);
}

static bool stage(const commit_site *site, const char *name, size_t number, buffer *ticket,
                  output **opened, error *err)
{
    (void)number, (void)ticket;
    const fs_driver *driver = site->fs->driver;
    const char *path = staged_path(site, name, err), *folder = path_parent(site->memory, path, err);
    return folder != NULL &&
           (strchr(name, '/') == NULL || driver->make_folder(site->fs, folder, err)) &&
           (driver->create_unsynced != NULL ? driver->create_unsynced
                                            : driver->create)(site->fs, path, opened, err);
}

/* Only while the drops are in order of name. */
static bool is_dropped(const intent *plan, const char *name)
{
    return intent_names_cover(&plan->dropped, name);
}

static bool list_all(const commit_site *site, intent *plan, error *err)
{
    fs_listing listing = {0};
    bool done = fs_list(site->fs, site->target, &listing, err);
    for (size_t i = 0; done && i < listing.count; i++) {
        if (strcmp(listing.entries[i].name, CONTROL_NAME) != 0)
            done =
                text_list_add(&plan->dropped, site->memory, slice_of(listing.entries[i].name), err);
    }
    fs_listing_free(&listing);
    return done;
}

/* Keeps the drops that exist. */
static bool plan_drops(const commit_site *site, intent *plan, error *err)
{
    text_list wanted = plan->dropped;
    plan->dropped = (text_list){0};
    if (text_list_has(&wanted, ""))
        return list_all(site, plan, err);
    if (plan->marks_success && !text_list_add(&wanted, site->memory, slice_of(SUCCESS_NAME), err))
        return false;
    text_list_sort(&wanted);
    for (size_t i = 0; i < wanted.count; i++) {
        bool exists = false;
        if (!is_dropped(plan, wanted.items[i]) &&
            !look(site, target_path(site, wanted.items[i], err), NULL, &exists, err))
            return false;
        if (exists && !text_list_add(&plan->dropped, site->memory, slice_of(wanted.items[i]), err))
            return false;
    }
    return true;
}

static void drop_success_first(intent *plan)
{
    const char **names = plan->dropped.items;
    for (size_t i = 1; i < plan->dropped.count; i++) {
        if (strcmp(names[i], SUCCESS_NAME) == 0) {
            memmove(names + 1, names, i * sizeof *names);
            names[0] = SUCCESS_NAME;
        }
    }
}

/* A folder that the target lacks comes in whole, by one rename. */
static bool find_top(const commit_site *site, const intent *plan, added_file *file, error *err)
{
    if (file > plan->added && path_is_within(file->name, file[-1].top)) {
        file->top = file[-1].top;
        return true;
    }
    for (const char *end = file->name; *end != '\0';) {
        end = strchrnul(end + 1, '/');
        file->top = arena_copy(site->memory, slice_between(file->name, end), err);
        bool exists = false;
        if (file->top == NULL ||
            (!is_dropped(plan, file->top) &&
             !look(site, target_path(site, file->top, err), NULL, &exists, err)))
            return false;
        if (!exists)
            return true;
    }
    return error_set_kind(err, ERROR_EXISTS, "%s/%s exists already", site->target, file->name);
}

/* Syncs the staged folders above the file that the previous file does not share. */
static bool sync_folders(const commit_site *site, const char *name, const char *previous,
                         error *err)
{
    for (const char *folder = name;;) {
        folder = path_parent(site->memory, folder, err);
        if (folder == NULL || path_is_within(previous, folder))
            return folder != NULL;
        if (!fs_sync_folder(site->fs, staged_path(site, folder, err), err))
            return false;
    }
}

static bool share_folder(const char *one, const char *other)
{
    return slice_equal(slice_between(one, path_name(one)), slice_between(other, path_name(other)));
}

static int compare_to_entry(const void *name, const void *entry)
{
    return strcmp(name, ((const fs_entry *)entry)->name);
}

/* `near` is the listing of the previous file's folder: one request serves all files in it. */
static bool find_staged(const commit_site *site, const char *path, bool is_near, fs_listing *near,
                        fs_entry *entry, error *err)
{
    if (!is_near) {
        const char *folder = path_parent(site->memory, path, err);
        fs_listing_free(near);
        if (folder == NULL || !fs_list(site->fs, folder, near, err))
            return false;
    }
    const fs_entry *found = near->count > 0 ? bsearch(path_name(path), near->entries, near->count,
                                                      sizeof *found, compare_to_entry)
                                            : NULL;
    if (found == NULL) /* a file system may spell a name in its own way */
        return site->fs->driver->stat(site->fs, path, entry, err);
    *entry = *found;
    return true;
}

static bool plan_file(const commit_site *site, const intent *plan, added_file *file,
                      fs_listing *near, error *err)
{
    const char *path = staged_path(site, file->name, err);
    const fs_driver *driver = site->fs->driver;
    bool is_near = file > plan->added && share_folder(file->name, file[-1].name);
    fs_entry entry = {0};
    if (path == NULL || !find_staged(site, path, is_near, near, &entry, err))
        return false;
    if (entry.size > 0 && driver->sync_file != NULL && !driver->sync_file(site->fs, path, err))
        return false;
    file->ticket = NULL;
    file->top = "";
    file->size = (int64_t)entry.size;
    file->modified = plan->is_whole || is_dropped(plan, file->name) ? entry.modified : 0;
    return sync_folders(site, file->name, file > plan->added ? file[-1].name : "", err) &&
           (plan->is_whole || find_top(site, plan, file, err));
}

static bool add_success(const commit_site *site, intent *plan, error *err)
{
    const char *path = staged_path(site, SUCCESS_NAME, err);
    plan->added[plan->added_count++] = (added_file){.name = SUCCESS_NAME};
    return path != NULL && fs_put(site->fs, path, slice_of(""), err);
}

static bool make_plan(const commit_site *site, bool target_exists, intent *plan, error *err)
{
    if (plan->marks_success && !add_success(site, plan, err))
        return false;
    if (plan->is_whole) {
        plan->dropped = (text_list){0};
        if (target_exists && !text_list_add(&plan->dropped, site->memory, slice_of(""), err))
            return false;
    } else if (!plan_drops(site, plan, err)) {
        return false;
    }
    plan->marks_success = false;
    fs_listing near = {0};
    bool done = true;
    for (size_t i = 0; done && i < plan->added_count; i++)
        done = plan_file(site, plan, &plan->added[i], &near, err);
    fs_listing_free(&near);
    drop_success_first(plan);
    const char *staged = staged_path(site, "", err);
    fs_entry entry = {0};
    if (!done || !fs_sync_folder(site->fs, staged, err))
        return false;
    if (plan->is_whole && target_exists && site->fs->driver->exchange != NULL &&
        !site->fs->driver->stat(site->fs, staged, &entry, err))
        return false;
    plan->swapped_id = entry.id;
    return true;
}

static bool exchange(const commit_site *site, bool *swapped, error *err)
{
    const char *staged = staged_path(site, "", err);
    return staged != NULL &&
           site->fs->driver->exchange(site->fs, staged, site->target, swapped, err) &&
           (!*swapped || sync_parent(site, site->target, err));
}

static bool show(const commit_site *site, const char *folder, error *err)
{
    const publish_step *step = site->step;
    return folder != NULL &&
           (step == NULL || step->show == NULL || step->show(step->owner, folder, err));
}

static bool apply_whole(const commit_site *site, const intent *plan, error *err)
{
    const char *staged = staged_path(site, "", err), *old = dropped_path(site, 0, err);
    bool swapped = false;
    if (plan->swapped_id != 0 && !exchange(site, &swapped, err))
        return false;
    if (!swapped && plan->dropped.count > 0 &&
        !(show(site, staged, err) && move_durably(site, site->target, old, err) &&
          show(site, old, err)))
        return false;
    return swapped || move_durably(site, staged, site->target, err);
}

/* A folder is synced when the files move on to another, and before _SUCCESS. */
static bool move_in(const commit_site *site, const intent *plan, error *err)
{
    const char *last = NULL;
    for (size_t i = 0; i < plan->added_count; i++) {
        const char *top = plan->added[i].top;
        if (top == last)
            continue;
        bool syncs = last != NULL && (!share_folder(last, top) || strcmp(top, SUCCESS_NAME) == 0);
        if ((syncs && !sync_parent(site, target_path(site, last, err), err)) ||
            !move(site, staged_path(site, top, err), target_path(site, top, err), err))
            return false;
        last = top;
    }
    return last == NULL || sync_parent(site, target_path(site, last, err), err);
}

static bool apply(const commit_site *site, const intent *plan, error *err)
{
    if (plan->is_whole)
        return apply_whole(site, plan, err);
    for (size_t i = 0; i < plan->dropped.count; i++) {
        if (!move(site, target_path(site, plan->dropped.items[i], err), dropped_path(site, i, err),
                  err))
            return false;
    }
    return (plan->dropped.count == 0 || fs_sync_folder(site->fs, site->work, err)) &&
           move_in(site, plan, err);
}

static bool has_arrived(const commit_site *site, const added_file *file, bool *yes, error *err)
{
    fs_entry entry;
    bool is_staged, exists = false;
    if (!look(site, staged_path(site, file->name, err), NULL, &is_staged, err) ||
        (!is_staged && !look(site, target_path(site, file->name, err), &entry, &exists, err)))
        return false;
    *yes = exists && !entry.is_folder && (int64_t)entry.size == file->size &&
           (file->modified == 0 || entry.modified == file->modified);
    return true;
}

/* Removes `name` and its parents up to `top` if they came in with `top`, and are now empty. */
static bool prune(const commit_site *site, const char *name, const char *top, error *err)
{
    bool is_staged;
    if (name == NULL || !look(site, staged_path(site, top, err), NULL, &is_staged, err))
        return false;
    while (!is_staged && path_is_within(name, top)) {
        const char *path = target_path(site, name, err);
        fs_entry entry;
        bool exists;
        if (!look(site, path, &entry, &exists, err))
            return false;
        if (exists && (!entry.is_folder || !site->fs->driver->remove_empty(site->fs, path, err)))
            return !entry.is_folder || err->kind == ERROR_EXISTS;
        if (name[0] == '\0')
            break;
        name = path_parent(site->memory, name, err);
        if (name == NULL)
            return false;
    }
    return true;
}

/* File by file, so that what others have put into a new folder since then stays. */
static bool take_out(const commit_site *site, const added_file *file, error *err)
{
    const char *path = target_path(site, file->name, err);
    const char *folder = path_parent(site->memory, path, err);
    bool arrived;
    if (folder == NULL || !has_arrived(site, file, &arrived, err))
        return false;
    if (arrived &&
        !(site->fs->driver->remove(site->fs, path, err) && fs_sync_folder(site->fs, folder, err)))
        return false;
    return prune(site, path_parent(site->memory, file->name, err), file->top, err);
}

static bool swap_back(const commit_site *site, const intent *plan, error *err)
{
    fs_entry entry;
    bool exists, holds_old, swapped;
    return look(site, site->target, &entry, &exists, err) &&
           look(site, staged_path(site, "", err), NULL, &holds_old, err) &&
           (!exists || !holds_old || entry.id != plan->swapped_id || exchange(site, &swapped, err));
}

static bool undo(const commit_site *site, const intent *plan, error *err)
{
    if (plan->swapped_id != 0 && site->fs->driver->exchange != NULL && !swap_back(site, plan, err))
        return false;
    for (size_t i = plan->added_count; i-- > 0;) {
        if (!take_out(site, &plan->added[i], err))
            return false;
    }
    if (plan->is_whole && plan->added_count == 0 && !prune(site, "", "", err))
        return false;
    for (size_t i = plan->dropped.count; i-- > 0;) {
        const char *path = dropped_path(site, i, err);
        bool exists;
        if (!look(site, path, NULL, &exists, err) ||
            (exists &&
             !move_durably(site, path, target_path(site, plan->dropped.items[i], err), err)))
            return false;
    }
    return true;
}

static bool discard(const commit_site *site, bool is_spent, error *err)
{
    (void)is_spent;
    return site->fs->driver->remove(site->fs, site->work, err);
}

const commit_method commit_by_renaming = {stage, make_plan, apply,  has_arrived,
                                          undo,  NULL,      discard};
