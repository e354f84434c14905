/* The intent record: all that a commit will change, written before the first change. While it is
 * there the commit does not count. docs/publishing.md has the format. */
#pragma once

#include "transfer/publish/publish.h"

#define SUCCESS_NAME "_SUCCESS"

/* Names are relative to the target. */
typedef struct {
    const char *name;
    const char *top;    /* what is renamed to bring it in: itself, or its outermost new folder */
    int64_t size;       /* to know it again */
    int64_t modified;   /* the same, where an old file had its name; else 0 */
    const char *ticket; /* on an object store, in place of the last three */
} added_file;

typedef struct {
    const char *request; /* a digest of the command, or "" */
    added_file *added;   /* in the order in which they appear */
    size_t added_count;
    text_list dropped;   /* on an object store, single files, and folders with a final slash */
    bool is_whole;       /* the staged folder becomes the target */
    bool has_step;       /* something outside the file system follows the files */
    bool is_final;       /* on an object store: cannot be undone, only finished */
    bool marks_success;  /* on an object store: writes _SUCCESS after all else */
    uint64_t swapped_id; /* that of the staged folder, if it is exchanged with the target */
} intent;

/* Where a commit happens. Paths that are worked out on the way stay in `memory`. */
typedef struct {
    file_system *fs;
    const char *target, *work;
    arena *memory;
    const publish_step *step; /* may be NULL */
} commit_site;

bool intent_write(const commit_site *site, const intent *plan, error *err);
bool intent_read(const commit_site *site, intent *plan, bool *found, error *err);
bool intent_remove(const commit_site *site, error *err);

/* Whether a relative path stays below its folder, and clear of the control folder. */
bool intent_name_is_plain(const char *name);

/* Whether the name is among these sorted ones, or lies below one of them. */
bool intent_names_cover(const text_list *sorted, const char *name);

/* How files get into a target: by renaming, or by completing uploads. Each step but `stage` and
 * `plan` can be repeated after a failure at any point. */
typedef struct {
    /* `number` counts the run's files. */
    bool (*stage)(const commit_site *site, const char *name, size_t number, buffer *ticket,
                  output **opened, error *err);
    /* Completes a plan that has the names, sorted, the tickets, the drops that were asked for,
     * and room for one more file. */
    bool (*plan)(const commit_site *site, bool target_exists, intent *plan, error *err);
    bool (*apply)(const commit_site *site, const intent *plan, error *err);
    bool (*has_arrived)(const commit_site *site, const added_file *file, bool *yes, error *err);
    bool (*undo)(const commit_site *site, const intent *plan, error *err);
    /* Once all is applied, removes all from the work folder but the record. May be NULL. */
    bool (*shed)(const commit_site *site, size_t file_count, error *err);
    /* Removes the work folder. `is_spent` says that nothing in it is pending. */
    bool (*discard)(const commit_site *site, bool is_spent, error *err);
} commit_method;

/* Where files are renamed: puts one that was staged away where `stage` would have made it. */
bool away_take_in(const commit_site *site, const char *name, uint64_t number, error *err);

extern const commit_method commit_by_renaming, commit_by_uploading;
