#include "fs/walk.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/percent.h"

#define DEPTH_LIMIT 32 /* below the 40 links that Linux follows, so that a loop is reported */
#define ALTERNATIVE_LIMIT 10000

bool fs_name_is_hidden(const char *name)
{
    /* A partition column may start with _. EMR marks folders with files of the last kind. */
    return name[0] == '.' || (name[0] == '_' && strchr(name, '=') == NULL) ||
           text_ends_with(name, "._COPYING_") || text_ends_with(name, "_$folder$");
}

static bool add_partition(arena *memory, slice name, found_file *folder, error *err)
{
    const char *equals = memchr(name.data, '=', name.length);
    if (equals == NULL || name.data[0] == '=')
        return true;
    slice value = slice_between(equals + 1, name.data + name.length);
    size_t count = folder->partition_count;
    partition_folder *values = arena_array(memory, count + 1, sizeof *values, err);
    if (values == NULL)
        return false;
    if (count > 0)
        memcpy(values, folder->partitions, count * sizeof *values);
    folder->partitions = values;
    folder->partition_count++;
    values[count].key = percent_decode(memory, slice_between(name.data, equals), err);
    if (values[count].key == NULL)
        return false;
    return slice_equal(value, slice_of("__HIVE_DEFAULT_PARTITION__")) ||
           (values[count].value = percent_decode(memory, value, err)) != NULL;
}

static bool add_file(found_files *found, found_file file, const fs_entry *entry, error *err)
{
    found_file *grown = array_grow(NULL, found->files, found->count, sizeof *grown, err);
    if (grown == NULL)
        return false;
    found->files = grown;
    file.size = entry->size;
    file.modified = entry->modified;
    found->files[found->count++] = file;
    found->size += file.size;
    return true;
}

static bool walk_folder(file_system *fs, const found_file *folder, int depth, found_files *found,
                        error *err)
{
    if (depth > DEPTH_LIMIT)
        return error_set(err, "folders are nested more than %d deep at %s", DEPTH_LIMIT,
                         folder->path);
    fs_listing listing = {0};
    bool done = context_continues(fs->job, err) && fs_list(fs, folder->path, &listing, err);
    for (size_t i = 0; done && i < listing.count; i++) {
        const fs_entry *entry = &listing.entries[i];
        if (strcmp(entry->name, "_delta_log") == 0 || strcmp(entry->name, ".hoodie") == 0)
            found->table_kind = entry->name[0] == '_' ? "Delta Lake" : "Hudi";
        if (fs_name_is_hidden(entry->name))
            continue;
        found_file child = *folder;
        child.path = path_join(&found->memory, folder->path, entry->name, err);
        child.relative = path_join(&found->memory, folder->relative, entry->name, err);
        if (child.path == NULL || child.relative == NULL)
            done = false;
        else if (entry->is_folder)
            done = add_partition(&found->memory, slice_of(entry->name), &child, err) &&
                   walk_folder(fs, &child, depth + 1, found, err);
        else
            done = add_file(found, child, entry, err);
    }
    fs_listing_free(&listing);
    return done;
}

static bool add_path(file_system *fs, const char *path, const fs_entry *entry, found_files *found,
                     error *err)
{
    found_file top = {.path = arena_copy(&found->memory, slice_of(path), err), .relative = ""};
    if (top.path == NULL)
        return false;
    for (const char *start = top.path + 1, *end; *start != '\0'; start = end + (*end == '/')) {
        end = strchrnul(start, '/');
        if ((*end == '/' || entry->is_folder) &&
            !add_partition(&found->memory, slice_between(start, end), &top, err))
            return false;
    }
    top.outer_partitions = top.partition_count;
    if (entry->is_folder)
        return walk_folder(fs, &top, 0, found, err);
    top.relative = path_name(top.path);
    return add_file(found, top, entry, err);
}

bool fs_walk(file_system *fs, const char *path, found_files *found, error *err)
{
    fs_entry entry = {0};
    return fs->driver->stat(fs, path, &entry, err) && add_path(fs, path, &entry, found, err);
}

typedef struct {
    file_system *fs;
    fs_listing matches; /* whose names are whole paths */
    size_t alternatives;
    arena memory;
} glob;

/* Matches `rest`, a pattern without braces, below `path`. */
static bool match_below(glob *search, const char *path, const fs_entry *known, const char *rest,
                        error *err)
{
    rest += strspn(rest, "/");
    fs_entry entry = *known;
    entry.name = path;
    if (rest[0] == '\0')
        return fs_listing_add(&search->matches, &entry, err);
    if (!known->is_folder)
        return true;
    const char *special = rest + strcspn(rest, "*?[\\");
    const char *plain_end =
        *special == '\0' ? special : memrchr(rest, '/', (size_t)(special - rest));
    const char *end = plain_end != NULL ? plain_end : strchrnul(rest, '/');
    const char *piece = arena_copy(&search->memory, slice_between(rest, end), err);
    if (piece == NULL || !context_continues(search->fs->job, err))
        return false;
    if (plain_end != NULL) {
        const char *child = path_join(&search->memory, path, piece, err);
        bool exists;
        return child != NULL && fs_exists(search->fs, child, &entry, &exists, err) &&
               (!exists || match_below(search, child, &entry, end, err));
    }
    fs_listing listing = {0};
    bool done = fs_list(search->fs, path, &listing, err);
    for (size_t i = 0; done && i < listing.count; i++) {
        const fs_entry *each = &listing.entries[i];
        if (fs_name_is_hidden(each->name) || fnmatch(piece, each->name, 0) != 0)
            continue;
        const char *child = path_join(&search->memory, path, each->name, err);
        done = child != NULL && match_below(search, child, each, end, err);
    }
    fs_listing_free(&listing);
    return done;
}

/* The first of `wanted` that is neither escaped nor inside further braces, or the end. */
static const char *find_outside_braces(const char *text, const char *wanted)
{
    for (int depth = 0; *text != '\0'; text++) {
        if (text[0] == '\\' && text[1] != '\0')
            text++;
        else if (depth == 0 && strchr(wanted, *text) != NULL)
            break;
        else
            depth += (*text == '{') - (*text == '}' && depth > 0);
    }
    return text;
}

static bool match_pattern(glob *search, const char *pattern, error *err)
{
    if (search->alternatives++ > ALTERNATIVE_LIMIT)
        return error_set(err, "the pattern has more than %d alternatives", ALTERNATIVE_LIMIT);
    const char *open = find_outside_braces(pattern, "{");
    if (*open == '\0')
        return match_below(search, "/", &(fs_entry){.is_folder = true}, pattern, err);
    const char *close = find_outside_braces(open + 1, "}");
    if (*close == '\0')
        return error_set(err, "the pattern has a { without a }");
    for (const char *start = open, *end; start < close; start = end) {
        end = find_outside_braces(start + 1, ",}");
        const char *choice = arena_format(&search->memory, err, "%.*s%.*s%s", (int)(open - pattern),
                                          pattern, (int)(end - start - 1), start + 1, close + 1);
        if (choice == NULL || !match_pattern(search, choice, err))
            return false;
    }
    return true;
}

/* Puts what is below a folder right after it. */
static int compare_paths(const void *a, const void *b)
{
    const unsigned char *one = (const unsigned char *)((const fs_entry *)a)->name;
    const unsigned char *other = (const unsigned char *)((const fs_entry *)b)->name;
    while (*one != '\0' && *one == *other)
        one++, other++;
    return (*one == '/' ? 1 : *one * 2) - (*other == '/' ? 1 : *other * 2);
}

/* Alternatives may overlap, but no file is read twice. */
static bool add_matches(glob *search, found_files *found, error *err)
{
    qsort(search->matches.entries, search->matches.count, sizeof(fs_entry), compare_paths);
    const char *last = NULL;
    for (size_t i = 0; i < search->matches.count; i++) {
        const fs_entry *match = &search->matches.entries[i];
        if (last != NULL && path_is_within(match->name, last))
            continue;
        last = match->name;
        if (!add_path(search->fs, match->name, match, found, err))
            return false;
    }
    return true;
}

bool fs_find(const location *place, found_files *found, error *err)
{
    fs_entry entry;
    bool exists, is_pattern = strpbrk(place->path, "*?[{\\") != NULL;
    if (!fs_exists(place->fs, place->path, &entry, &exists, err) && !is_pattern)
        return false;
    if (exists)
        return add_path(place->fs, place->path, &entry, found, err);
    glob search = {.fs = place->fs};
    const char *label = location_label(place, place->path, &search.memory, err);
    bool done = label != NULL && (!is_pattern || match_pattern(&search, place->path, err) ||
                                  error_context(err, "looking for %s", label));
    if (done && search.matches.count == 0)
        done = error_set_kind(err, ERROR_NOT_FOUND,
                              is_pattern ? "nothing matches %s" : "%s does not exist", label);
    done = done && add_matches(&search, found, err);
    fs_listing_free(&search.matches);
    arena_free(&search.memory);
    return done;
}

void found_files_free(found_files *found)
{
    free(found->files);
    arena_free(&found->memory);
    *found = (found_files){0};
}
