/* Commits on an object store. A new file is a pending upload to its final name, which no reader
 * sees. WORK/upload-N holds that name, so that the uploads of a killed run can be found. */
#include <stdlib.h>

#include "engine/engine.h"
#include "transfer/publish/intent.h"

#define REQUESTS_AT_ONCE 8
#define NAME_LIMIT 4096

/* `site` has memory that lasts for this one item. */
typedef bool (*item_action)(const commit_site *site, const void *items, size_t index, error *err);

typedef struct {
    const commit_site *site;
    item_action act;
    const void *items;
    size_t count;
    atomic_size_t next;
} item_queue;

static bool take_items(void *shared, size_t worker, const task_group *group, error *err)
{
    (void)worker;
    item_queue *queue = shared;
    bool done = true;
    for (size_t index; done && (index = queue->next++) < queue->count;) {
        arena memory = {0};
        commit_site site = *queue->site;
        site.memory = &memory;
        done = task_continues(group, err) && queue->act(&site, queue->items, index, err);
        arena_free(&memory);
    }
    return done;
}

static bool for_each(const commit_site *site, item_action act, const void *items, size_t count,
                     error *err)
{
    item_queue queue = {site, act, items, count, 0};
    task_plan plan = {.count = count < REQUESTS_AT_ONCE ? count : REQUESTS_AT_ONCE,
                      .perform = take_items,
                      .shared = &queue};
    return count == 0 || engine_run(site->fs->job, &plan, err);
}

static const fs_uploads *uploads(const commit_site *site)
{
    return site->fs->driver->uploads;
}

static const char *target_path(const commit_site *site, const char *name, error *err)
{
    return path_join(site->memory, site->target, name, err);
}

static const char *note_path(const commit_site *site, size_t number, error *err)
{
    return arena_format(site->memory, err, "%s/upload-%zu", site->work, number);
}

static bool stage(const commit_site *site, const char *name, size_t number, buffer *ticket,
                  output **opened, error *err)
{
    const char *note = note_path(site, number, err);
    const char *path = target_path(site, name, err);
    output *out = NULL;
    bool done = note != NULL && path != NULL &&
                uploads(site)->begin(site->fs, path, ticket, &out, err) &&
                fs_put(site->fs, note, slice_of(name), err);
    if (done)
        *opened = out;
    else
        output_free(out);
    return done;
}

static int compare_to_file(const void *name, const void *file)
{
    return strcmp(name, ((const added_file *)file)->name);
}

static bool drop_file(const commit_site *site, const char *name, intent *plan, error *err)
{
    plan->is_final = true;
    if (bsearch(name, plan->added, plan->added_count, sizeof *plan->added, compare_to_file) !=
            NULL ||
        (plan->marks_success && strcmp(name, SUCCESS_NAME) == 0))
        return true; /* it is overwritten */
    return text_list_add(&plan->dropped, site->memory, slice_of(name), err);
}

static bool drop_folder(const commit_site *site, const char *name, intent *plan, error *err)
{
    const char *path = target_path(site, name, err);
    fs_listing listing = {0};
    bool done = path != NULL && fs_list(site->fs, path, &listing, err);
    for (size_t i = 0; done && i < listing.count; i++) {
        const fs_entry *entry = &listing.entries[i];
        const char *child = path_join(site->memory, name, entry->name, err);
        if (child == NULL)
            done = false;
        else if (intent_name_is_plain(child))
            done = (entry->is_folder ? drop_folder : drop_file)(site, child, plan, err);
    }
    fs_listing_free(&listing);
    if (!done || name[0] == '\0')
        return done;
    const char *marker = arena_format(site->memory, err, "%s/", name);
    return marker != NULL && text_list_add(&plan->dropped, site->memory, slice_of(marker), err);
}

typedef struct {
    const added_file *added;
    text_list drops;
} additions;

static bool check_is_free(const commit_site *site, const void *items, size_t index, error *err)
{
    const additions *all = items;
    const char *name = all->added[index].name, *path = target_path(site, name, err);
    if (intent_names_cover(&all->drops, name))
        return true;
    bool exists;
    return path != NULL && fs_exists(site->fs, path, NULL, &exists, err) &&
           (!exists || error_set_kind(err, ERROR_EXISTS, "%s exists already", path));
}

static bool plan_drop(const commit_site *site, const char *name, intent *plan, error *err)
{
    const char *path = target_path(site, name, err);
    fs_entry entry;
    bool exists;
    if (path == NULL || !fs_exists(site->fs, path, &entry, &exists, err))
        return false;
    return !exists || (entry.is_folder ? drop_folder : drop_file)(site, name, plan, err);
}

static bool make_plan(const commit_site *site, bool target_exists, intent *plan, error *err)
{
    additions all = {plan->added, plan->dropped};
    plan->dropped = (text_list){0};
    plan->is_whole = false;
    if (!target_exists)
        return true;
    for (size_t i = 0; i < all.drops.count; i++) {
        if (!plan_drop(site, all.drops.items[i], plan, err))
            return false;
    }
    /* An undo must not take away a marker that was there before. */
    const char *marker = target_path(site, SUCCESS_NAME, err);
    bool is_marked = false;
    if (marker == NULL || (plan->marks_success && !plan->is_final &&
                           !fs_exists(site->fs, marker, NULL, &is_marked, err)))
        return false;
    plan->marks_success &= !is_marked;
    return for_each(site, check_is_free, &all, plan->added_count, err);
}

static bool complete_file(const commit_site *site, const void *items, size_t index, error *err)
{
    const added_file *file = (const added_file *)items + index;
    const char *path = target_path(site, file->name, err);
    return path != NULL && uploads(site)->complete(site->fs, path, file->ticket, err);
}

static bool erase(const commit_site *site, const char *name, error *err)
{
    const char *path = target_path(site, name, err);
    return path != NULL && uploads(site)->erase(site->fs, path, err);
}

static bool erase_dropped(const commit_site *site, const void *items, size_t index, error *err)
{
    const char *name = ((const char *const *)items)[index];
    return text_ends_with(name, "/") || erase(site, name, err);
}

static bool remove_dropped_folders(const commit_site *site, const intent *plan, error *err)
{
    for (size_t i = 0; i < plan->dropped.count; i++) {
        if (!text_ends_with(plan->dropped.items[i], "/"))
            continue;
        const char *path =
            path_parent(site->memory, target_path(site, plan->dropped.items[i], err), err);
        if (path == NULL ||
            (!site->fs->driver->remove_empty(site->fs, path, err) && err->kind != ERROR_EXISTS))
            return false;
    }
    return true;
}

static bool apply(const commit_site *site, const intent *plan, error *err)
{
    const char *marker = target_path(site, SUCCESS_NAME, err);
    bool unmarks =
        plan->is_final && (plan->marks_success || text_list_has(&plan->dropped, SUCCESS_NAME));
    return marker != NULL && (!unmarks || erase(site, SUCCESS_NAME, err)) &&
           for_each(site, complete_file, plan->added, plan->added_count, err) &&
           for_each(site, erase_dropped, plan->dropped.items, plan->dropped.count, err) &&
           remove_dropped_folders(site, plan, err) &&
           (!plan->marks_success || fs_put(site->fs, marker, slice_of(""), err));
}

static bool has_arrived(const commit_site *site, const added_file *file, bool *yes, error *err)
{
    const char *path = target_path(site, file->name, err);
    return path != NULL && uploads(site)->appeared(site->fs, path, file->ticket, yes, err);
}

/* Abandoning comes first, so that a completion that is still on its way cannot follow the look. */
static bool take_out(const commit_site *site, const void *items, size_t index, error *err)
{
    const added_file *file = (const added_file *)items + index;
    const char *path = target_path(site, file->name, err);
    bool arrived;
    return path != NULL && uploads(site)->abandon(site->fs, path, file->ticket, err) &&
           has_arrived(site, file, &arrived, err) && (!arrived || erase(site, file->name, err));
}

static bool undo(const commit_site *site, const intent *plan, error *err)
{
    return (!plan->marks_success || erase(site, SUCCESS_NAME, err)) &&
           for_each(site, take_out, plan->added, plan->added_count, err);
}

static bool erase_numbered(const commit_site *site, const void *items, size_t index, error *err)
{
    (void)items;
    const char *note = note_path(site, index, err);
    return note != NULL && uploads(site)->erase(site->fs, note, err);
}

/* The record has the tickets. */
static bool shed(const commit_site *site, size_t file_count, error *err)
{
    return for_each(site, erase_numbered, NULL, file_count, err);
}

static bool erase_note(const commit_site *site, const void *items, size_t index, error *err)
{
    const char *note =
        path_join(site->memory, site->work, ((const fs_entry *)items)[index].name, err);
    return note != NULL && uploads(site)->erase(site->fs, note, err);
}

static bool abandon_noted(const commit_site *site, const void *items, size_t index, error *err)
{
    const char *note =
        path_join(site->memory, site->work, ((const fs_entry *)items)[index].name, err);
    if (note == NULL || !text_starts_with(path_name(note), "upload-"))
        return note != NULL;
    buffer text = {0};
    const char *name =
        fs_get(site->fs, note, NAME_LIMIT, &text, err) ? buffer_text(&text, err) : NULL;
    const char *path = name != NULL ? target_path(site, name, err) : NULL;
    bool done = path != NULL &&
                (!intent_name_is_plain(name) || uploads(site)->abandon(site->fs, path, NULL, err));
    buffer_free(&text);
    if (done || !uploads(site)->is_denial(err))
        return done;
    log_warning(site->fs->job, "an unfinished upload may stay in the bucket: %s", err->message);
    return true;
}

static bool discard(const commit_site *site, bool is_spent, error *err)
{
    fs_listing notes = {0};
    bool done = fs_list(site->fs, site->work, &notes, err) &&
                (is_spent || for_each(site, abandon_noted, notes.entries, notes.count, err)) &&
                for_each(site, erase_note, notes.entries, notes.count, err) &&
                site->fs->driver->remove_empty(site->fs, site->work, err);
    fs_listing_free(&notes);
    return done;
}

const commit_method commit_by_uploading = {stage, make_plan, apply,  has_arrived,
                                           undo,  shed,      discard};
