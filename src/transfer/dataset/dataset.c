#include "transfer/dataset/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "fs/walk.h"
#include "transfer/dataset/file.h"

static bool add_partition_value(dataset *set, dataset_file *file, const char *key,
                                const char *value, error *err)
{
    if (!text_list_add(&file->keys, &set->memory, slice_of(key), err) ||
        !text_list_add(&file->values, &set->memory, slice_of(value != NULL ? value : ""), err))
        return false;
    if (value == NULL)
        file->values.items[file->values.count - 1] = NULL;
    return true;
}

static bool add_partition(dataset *set, const dataset_file *like, const found_file *found,
                          dataset_file *file, error *err)
{
    bool done = true;
    file->keys = file->values = (text_list){0};
    file->outer_keys = like->keys.count == 0 ? found->outer_partitions : 0;
    for (size_t i = 0; done && i < like->keys.count; i++)
        done = add_partition_value(set, file, like->keys.items[i], like->values.items[i], err);
    for (size_t i = 0; done && like->keys.count == 0 && i < found->partition_count; i++) {
        const partition_folder *folder = &found->partitions[i];
        done = add_partition_value(set, file, folder->key, folder->value, err);
    }
    return done;
}

static bool add_file(dataset *set, const dataset_file *like, const found_file *found, error *err)
{
    dataset_file *files = array_grow(NULL, set->files, set->count, sizeof *files, err);
    if (files == NULL)
        return false;
    set->files = files;
    dataset_file file = *like;
    file.size = found->size;
    file.label = arena_format(&set->memory, err, "%s%s", file.fs->root, found->path);
    if (file.label == NULL)
        return false;
    file.path = file.label + strlen(file.fs->root);
    if (!add_partition(set, like, found, &file, err))
        return false;
    set->files[set->count++] = file;
    set->bytes += file.size;
    return true;
}

static bool add_files(dataset *set, const dataset_file *like, const found_files *found, error *err)
{
    for (size_t i = 0; i < found->count; i++) {
        if (found->files[i].size > 0 && !add_file(set, like, &found->files[i], err))
            return false;
    }
    return true;
}

bool dataset_open(dataset *set, const format_options *options, const char *path, error *err)
{
    *set = (dataset){.options = *options};
    found_files found = {0};
    bool done = location_open(options->job, path, &set->place, err) &&
                fs_find(&set->place, &found, err) &&
                add_files(set, &(dataset_file){.fs = set->place.fs}, &found, err);
    set->table_kind = found.table_kind;
    found_files_free(&found);
    return done;
}

bool dataset_check_plain(const dataset *set, error *err)
{
    if (set->table_kind == NULL)
        return true;
    error_set(
        err, "%s holds a %s table, whose files may include rows that were since changed or deleted",
        set->place.path, set->table_kind);
    return error_hint(err, "write the table out as plain files; or, if rows were only ever added, "
                           "name its files by a glob such as '*.parquet'");
}

bool dataset_add(dataset *set, const dataset_file *like, error *err)
{
    found_files found = {0};
    bool done = fs_walk(like->fs, like->path, &found, err) && add_files(set, like, &found, err);
    found_files_free(&found);
    return done;
}

void dataset_free(dataset *set)
{
    if (set->release != NULL)
        set->release(set->owner);
    free(set->files);
    location_close(&set->place);
    arena_free(&set->memory);
    *set = (dataset){0};
}

static bool describe_file(const dataset *set, size_t index, dataset_shape *shape, error *err)
{
    static const schema none;
    const dataset_file *file = &set->files[index];
    open_file first;
    dataset_request request = {.wanted = &none, .quiet = true};
    bool done = open_file_start(&first, set, index, &request, err) || dataset_error_in(file, err);
    shape->format = first.format;
    shape->named = first.named || file->stored != NULL;
    if (first.reader != NULL)
        shape->codec = first.reader->codec;
    if (done && (file->stored != NULL || first.reader != NULL))
        done = schema_copy(&shape->columns,
                           file->stored != NULL ? file->stored : &first.reader->columns, err);
    open_file_close(&first);
    return done;
}

/* Compressed text may turn out to be empty. */
bool dataset_describe(const dataset *set, dataset_shape *shape, error *err)
{
    *shape = (dataset_shape){0};
    for (size_t i = 0; i < set->count; i++) {
        if (!describe_file(set, i, shape, err))
            return false;
        if (shape->columns.count > 0 || shape->format->magic != NULL)
            return true;
    }
    shape->named = false;
    return true;
}

bool dataset_find_cut(const dataset *set, uint64_t *row, error *err)
{
    static const schema none;
    open_file first;
    dataset_request request = {.wanted = &none, .quiet = true};
    bool done = open_file_start(&first, set, 0, &request, err) || dataset_error_in(set->files, err);
    *row = done ? open_file_seek(&first, *row) : 0;
    open_file_close(&first);
    return done;
}

bool dataset_error_at(const dataset *set, dataset_place place, error *err)
{
    return error_context(err, "%s: %s %" PRIu64, set->files[place.file].label,
                         place.line > 0 ? "line" : "row",
                         place.line > 0 ? place.line : place.row + 1);
}
