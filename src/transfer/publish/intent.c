#include "transfer/publish/intent.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/percent.h"
#include "transfer/publish/survey.h"

#define INTENT_VERSION 1
#define INTENT_LIMIT ((size_t)1 << 30)

bool intent_name_is_plain(const char *name)
{
    for (const char *start = name, *end;; start = end + 1) {
        end = strchrnul(start, '/');
        slice piece = slice_between(start, end);
        if (piece.length == 0 || slice_is_word(piece, ".") || slice_is_word(piece, "..") ||
            (start == name && slice_is_word(piece, CONTROL_NAME)))
            return false;
        if (*end == '\0')
            return true;
    }
}

static int compare_to_name(const void *start, const void *name)
{
    return slice_compare(*(const slice *)start, slice_of(*(const char *const *)name));
}

bool intent_names_cover(const text_list *sorted, const char *name)
{
    for (const char *end = name; sorted->count > 0; end = strchrnul(end + 1, '/')) {
        slice start = slice_between(name, end);
        if (bsearch(&start, sorted->items, sorted->count, sizeof(char *), compare_to_name) != NULL)
            return true;
        if (*end == '\0')
            break;
    }
    return false;
}

/* File names need not be UTF-8, but JSON must. NULL if memory runs out. */
static json_t *escaped(const char *name)
{
    buffer text = {0};
    error ignored;
    percent_encode(&text, slice_of(name), "/=");
    json_t *value = json_string(buffer_text(&text, &ignored));
    buffer_free(&text);
    return value;
}

static json_t *describe_file(const added_file *file)
{
    if (file->ticket != NULL)
        return json_pack("{so ss}", "name", escaped(file->name), "ticket", file->ticket);
    return json_pack("{so so sI sI}", "name", escaped(file->name), "top", escaped(file->top),
                     "size", (json_int_t)file->size, "modified", (json_int_t)file->modified);
}

static char *describe(const intent *plan)
{
    json_t *added = json_array(), *dropped = json_array();
    int failures = 0;
    for (size_t i = 0; i < plan->added_count; i++)
        failures |= json_array_append_new(added, describe_file(&plan->added[i]));
    for (size_t i = 0; i < plan->dropped.count; i++)
        failures |= json_array_append_new(dropped, escaped(plan->dropped.items[i]));
    json_t *record =
        json_pack("{si ss so so sb sb sb sb sI}", "version", INTENT_VERSION, "request",
                  plan->request, "added", added, "dropped", dropped, "whole", plan->is_whole,
                  "step", plan->has_step, "final", plan->is_final, "success", plan->marks_success,
                  "swapped", (json_int_t)plan->swapped_id);
    char *text = failures == 0 ? json_to_text(record, JSON_COMPACT) : NULL;
    json_decref(record);
    return text;
}

static const char *record_path(const commit_site *site, error *err)
{
    return path_join(site->memory, site->work, "intent", err);
}

bool intent_write(const commit_site *site, const intent *plan, error *err)
{
    file_system *fs = site->fs;
    const char *path = record_path(site, err);
    const char *draft =
        fs->driver->rename != NULL ? path_join(site->memory, site->work, "draft", err) : path;
    if (path == NULL || draft == NULL)
        return false;
    char *text = describe(plan);
    bool done = text != NULL ? fs_put(fs, draft, slice_of(text), err) : error_memory(err);
    free(text);
    return done && (draft == path || fs->driver->rename(fs, draft, path, err)) &&
           fs_sync_folder(fs, site->work, err);
}

/* `name` may be "", and may end in a slash. */
static bool take_name(arena *memory, const char *text, const char **name, error *err)
{
    char *copy = text != NULL ? percent_decode(memory, slice_of(text), err) : NULL;
    if (copy == NULL)
        return text == NULL && error_set(err, "a name is missing");
    size_t length = strlen(copy);
    bool is_folder = length > 1 && copy[length - 1] == '/';
    const char *bare =
        is_folder ? arena_copy(memory, slice_between(copy, copy + length - 1), err) : copy;
    *name = copy;
    return bare != NULL &&
           (length == 0 || intent_name_is_plain(bare) || error_set(err, "it names %s", text));
}

static bool take_file(arena *memory, json_t *item, added_file *file, error *err)
{
    const char *name = NULL, *top = "", *ticket = "";
    json_int_t size = 0, modified = 0;
    if (json_unpack(item, "{ss s?s s?I s?I s?s}", "name", &name, "top", &top, "size", &size,
                    "modified", &modified, "ticket", &ticket) != 0 ||
        name[0] == '\0')
        return error_set(err, "a file is not described");
    *file = (added_file){
        .size = size, .modified = modified, .ticket = arena_copy(memory, slice_of(ticket), err)};
    return file->ticket != NULL && take_name(memory, name, &file->name, err) &&
           take_name(memory, top, &file->top, err);
}

static bool take_record(arena *memory, json_t *record, intent *plan, error *err)
{
    if (json_integer_value(json_object_get(record, "version")) > INTENT_VERSION)
        return error_set(err, "a newer version of Ladle wrote it");
    const char *request;
    json_t *added, *dropped;
    int version, is_whole, has_step, is_final, marks_success;
    json_int_t swapped;
    if (json_unpack(record, "{si ss so so sb sb sb sb sI}", "version", &version, "request",
                    &request, "added", &added, "dropped", &dropped, "whole", &is_whole, "step",
                    &has_step, "final", &is_final, "success", &marks_success, "swapped",
                    &swapped) != 0 ||
        !json_is_array(added) || !json_is_array(dropped))
        return error_set(err, "it is damaged");
    *plan = (intent){
        .request = arena_copy(memory, slice_of(request), err),
        .added = arena_array(memory, json_array_size(added) + 1, sizeof(added_file), err),
        .added_count = json_array_size(added),
        .is_whole = is_whole,
        .has_step = has_step,
        .is_final = is_final,
        .marks_success = marks_success,
        .swapped_id = (uint64_t)swapped,
    };
    bool done = plan->request != NULL && plan->added != NULL;
    for (size_t i = 0; done && i < plan->added_count; i++)
        done = take_file(memory, json_array_get(added, i), &plan->added[i], err);
    for (size_t i = 0; done && i < json_array_size(dropped); i++) {
        const char *name;
        done = take_name(memory, json_string_value(json_array_get(dropped, i)), &name, err) &&
               text_list_add(&plan->dropped, memory, slice_of(name), err);
    }
    return done;
}

bool intent_read(const commit_site *site, intent *plan, bool *found, error *err)
{
    const char *path = record_path(site, err);
    buffer text = {0};
    *found = path != NULL && fs_get(site->fs, path, INTENT_LIMIT, &text, err);
    json_t *record = *found ? json_from_text(buffer_slice(&text), 0, NULL) : NULL;
    bool done = *found ? take_record(site->memory, record, plan, err) ||
                             error_context(err, "cannot use %s", path)
                       : err->kind == ERROR_NOT_FOUND;
    json_decref(record);
    buffer_free(&text);
    return done;
}

bool intent_remove(const commit_site *site, error *err)
{
    const char *path = record_path(site, err);
    return path != NULL && fs_remove_file(site->fs, path, err) &&
           (fs_sync_folder(site->fs, site->work, err) || err->kind == ERROR_NOT_FOUND);
}
