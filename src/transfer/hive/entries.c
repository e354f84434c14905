#include "transfer/hive/entries.h"

#include <stdlib.h>

#include "base/array.h"
#include "hive/storage.h"
#include "transfer/hive/creation.h"
#include "transfer/hive/folder.h"
#include "transfer/publish/claim.h"

/* While an entry points at a stand-in, this parameter has its own folder. */
#define HOME_PARAMETER "ladle.v1.home"

const char *hive_entry_home(const hive_entry *entry)
{
    const char *home = hive_parameter(&entry->parameters, HOME_PARAMETER);
    const char *current = entry->storage.location;
    return home != NULL && current != NULL && strstr(current, CONTROL_NAME "/") != NULL ? home
                                                                                        : current;
}

bool hive_entries_add(hive_entries *self, hive_slot *slot, error *err)
{
    hive_slot **slots = array_grow(NULL, self->slots, self->count, sizeof(hive_slot *), err);
    if (slots == NULL)
        return false;
    self->slots = slots;
    self->slots[self->count++] = slot;
    return true;
}

bool hive_entries_fetch_table(hive_entries *self, error *err)
{
    const hive_table *planned = &self->target->table;
    return metastore_get_table(self->target->store, planned->database, planned->name, &self->memory,
                               &self->current, &self->exists, err);
}

/* Another run may have created the table meanwhile, which does no harm if it is the same. */
bool hive_entries_check_table(const hive_entries *self, error *err)
{
    const hive_target *target = self->target;
    const hive_table *planned = &target->table, *current = &self->current;
    bool same = self->exists ? target->request.creation != HIVE_MUST_BE_NEW &&
                                   hive_why_unwritable(current) == NULL &&
                                   hive_columns_same(&planned->keys, &current->keys) &&
                                   hive_storage_same(current, &planned->whole.storage,
                                                     &current->whole.storage)
                             : target->is_new;
    return same || error_set(err, "Hive table %s was changed by someone else during the import",
                             target->request.label);
}

static bool fetch_partitions(hive_entries *self, hive_entry **entries, error *err)
{
    text_list names = {0};
    for (size_t i = 0; i < self->count; i++)
        if (!text_list_add(&names, &self->memory, slice_of(self->slots[i]->name), err))
            return false;
    return metastore_get_partitions(self->target->store, &self->current, &names, &self->memory,
                                    entries, err);
}

bool hive_entries_fetch(hive_entries *self, error *err)
{
    const hive_target *target = self->target;
    if (!hive_entries_fetch_table(self, err) ||
        (!target->replaces && !hive_entries_check_table(self, err)))
        return false;
    bool stays = self->exists && !target->replaces;
    self->table_folder = hive_entry_home(stays ? &self->current.whole : &target->table.whole);
    hive_entry *entries = &self->current.whole;
    if (stays && self->current.keys.count > 0 && !fetch_partitions(self, &entries, err))
        return false;
    for (size_t i = 0; i < self->count; i++) {
        hive_slot *slot = self->slots[i];
        slot->is_registered = stays && entries[i].encoded.length > 0;
        slot->entry = slot->is_registered ? entries[i] : (hive_entry){.values = slot->values};
        slot->folder = slot->is_registered
                           ? hive_entry_home(&slot->entry)
                           : path_join(&self->memory, self->table_folder, slot->name, err);
        if (slot->folder == NULL)
            return false;
    }
    return true;
}

static bool alter_only(hive_entries *self, error *err)
{
    return metastore_alter(self->target->store, &self->current, &self->slots[0]->entry, 1, err);
}

static bool bring_home(hive_entries *self, hive_slot *slot, const hive_statistics *known,
                       error *err)
{
    slot->entry.storage.location = slot->folder;
    hive_parameter_remove(&slot->entry.parameters, HOME_PARAMETER);
    return hive_set_statistics(&slot->entry.parameters, &self->memory, known, err);
}

static bool has_rows_noted(const hive_slot *slot)
{
    return slot->is_registered && hive_parameter(&slot->entry.parameters, "numRows") != NULL;
}

/* New files must go where the entry is, and be read as its old ones are. */
static bool check_slot(hive_entries *self, const hive_slot *slot, error *err)
{
    const char *label = self->target->request.label;
    const char *expected = path_join(&self->memory, self->table_folder, slot->name, err);
    if (expected == NULL)
        return false;
    if (self->spans_table && strcmp(slot->folder, expected) != 0) {
        (void)error_set(err, "partition %s of Hive table %s is not in its usual folder", slot->name,
                        label);
        return error_hint(err,
                          "load it alone, with --hive-partition-key and --hive-partition-value");
    }
    if (self->spans_table && slot->is_registered &&
        strcmp(slot->folder, slot->entry.storage.location) != 0) {
        (void)error_set(err, "a load of partition %s of Hive table %s is not finished", slot->name,
                        label);
        return error_hint(err, "wait for it or, if it was killed, run it again");
    }
    if (!slot->is_registered || self->overwrites ||
        hive_storage_same(&self->current, &slot->entry.storage, &self->current.whole.storage))
        return true;
    (void)error_set(err,
                    "partition %s of Hive table %s has other columns or another format than "
                    "the table",
                    slot->name, label);
    return error_hint(err, "replace it with --hive-overwrite, or alter it to match");
}

static bool is_stale(const hive_entries *self, const hive_entry *entry, const char *path,
                     bool *stale, error *err)
{
    hive_statistics found;
    *stale = hive_parameter(&entry->parameters, "numRows") != NULL;
    if (*stale && !hive_folder_measure(self->place, path, &found, err))
        return false;
    *stale = *stale && hive_known_rows(&entry->parameters, found.files, found.bytes) < 0;
    return true;
}

bool hive_entries_mend(hive_entries *self, error *err)
{
    hive_slot *slot = self->slots[0];
    if (!slot->is_registered)
        return true;
    bool is_wrong = hive_parameter(&slot->entry.parameters, HOME_PARAMETER) != NULL;
    return (is_wrong || is_stale(self, &slot->entry, slot->path, &is_wrong, err)) &&
           (!is_wrong || (bring_home(self, slot, NULL, err) && alter_only(self, err))) &&
           check_slot(self, slot, err);
}

bool hive_entries_mend_all(hive_entries *self, const char *table_path, error *err)
{
    metastore *store = self->target->store;
    text_list names = {0};
    hive_entry *entries;
    size_t count = 0;
    if (!self->exists || self->current.keys.count == 0)
        return true;
    if (!metastore_partition_names(store, &self->current, &self->memory, &names, err) ||
        !metastore_get_partitions(store, &self->current, &names, &self->memory, &entries, err))
        return false;
    for (size_t i = 0; i < names.count; i++) {
        const char *path = path_join(&self->memory, table_path, names.items[i], err);
        bool stale = false;
        if (path == NULL ||
            (entries[i].encoded.length > 0 && text_ends_with(entries[i].storage.location, path) &&
             !is_stale(self, &entries[i], path, &stale, err)) ||
            (stale && !hive_set_statistics(&entries[i].parameters, &self->memory, NULL, err)))
            return false;
        if (stale)
            entries[count++] = entries[i];
    }
    return metastore_alter(store, &self->current, entries, count, err);
}

/* Sends the entries of the slots that are `chosen`. */
typedef bool (*entry_sender)(metastore *, const hive_table *, const hive_entry *, size_t, error *);

static bool send_entries(hive_entries *self, bool (*chosen)(const hive_slot *), entry_sender sender,
                         error *err)
{
    hive_entry *entries = calloc(self->count + 1, sizeof *entries);
    if (entries == NULL)
        return error_memory(err);
    size_t count = 0;
    for (size_t i = 0; i < self->count; i++)
        if (chosen(self->slots[i]))
            entries[count++] = self->slots[i]->entry;
    bool ok = sender(self->target->store, &self->current, entries, count, err);
    free(entries);
    return ok;
}

static bool is_registered(const hive_slot *slot)
{
    return slot->is_registered;
}

static bool is_missing(const hive_slot *slot)
{
    return !slot->is_registered && !slot->is_present;
}

bool hive_entries_prepare(hive_entries *self, error *err)
{
    bool is_in_place, has_statistics = false;
    if (!hive_entries_fetch(self, err) ||
        !hive_folder_is(self->place,
                        self->spans_table ? self->table_folder : self->slots[0]->folder,
                        &is_in_place, err))
        return false;
    if (!is_in_place)
        return error_set(err, "Hive table %s was moved by someone else during the import",
                         self->target->request.label);
    for (size_t i = 0; i < self->count; i++) {
        hive_slot *slot = self->slots[i];
        hive_statistics old = {0};
        bool ignored;
        if (!check_slot(self, slot, err) ||
            (self->shares_table && !hive_folder_settle(self->place, slot->path, &ignored, err)) ||
            (!self->overwrites && !hive_folder_measure(self->place, slot->path, &old, err)))
            return false;
        slot->kept_rows =
            old.bytes == 0 ? 0 : hive_known_rows(&slot->entry.parameters, old.files, old.bytes);
        has_statistics |= has_rows_noted(slot);
        if (!bring_home(self, slot, NULL, err))
            return false;
    }
    return (!self->target->replaces || hive_creation_try(self, err)) &&
           (!has_statistics || send_entries(self, is_registered, metastore_alter, err));
}

bool hive_entries_show(hive_entries *self, const char *path, error *err)
{
    if (self->spans_table || !self->slots[0]->is_registered)
        return true;
    hive_slot *slot = self->slots[0];
    const location *place = self->place;
    int authority = (int)(strlen(place->url) - strlen(place->path));
    slot->entry.storage.location =
        arena_format(&self->memory, err, "%.*s%s", authority, place->url, path);
    self->is_away = true;
    return slot->entry.storage.location != NULL &&
           hive_parameter_set(&slot->entry.parameters, &self->memory, HOME_PARAMETER, slot->folder,
                              err) &&
           alter_only(self, err);
}

/* On an object store, the metastore may be told before the files are there. */
static bool counts_late(const hive_entries *self)
{
    return self->place->fs->driver->uploads != NULL;
}

static bool count_files(hive_entries *self, hive_slot *slot, error *err)
{
    hive_statistics known;
    if (!hive_folder_measure(self->place, slot->path, &known, err))
        return false;
    known.rows = slot->kept_rows < 0 ? -1 : slot->kept_rows + slot->rows;
    return bring_home(self, slot, &known, err);
}

/* They may be this run's own, after a lost reply, or a metastore may have discovered their folders.
 */
static bool pass_over_present(hive_entries *self, error *err)
{
    hive_entry *entries;
    if (!fetch_partitions(self, &entries, err))
        return false;
    for (size_t i = 0; i < self->count; i++) {
        hive_slot *slot = self->slots[i];
        if (slot->is_registered || entries[i].encoded.length == 0)
            continue;
        slot->is_present = true;
        slot->is_foreign = strcmp(entries[i].storage.location, slot->folder) != 0;
    }
    for (size_t i = 0; i < self->count; i++)
        if (self->slots[i]->is_foreign)
            return error_set(err, "someone else added partition %s to Hive table %s meanwhile",
                             self->slots[i]->name, self->target->request.label);
    return true;
}

static bool add_partitions(hive_entries *self, error *err)
{
    self->has_added = true;
    return send_entries(self, is_missing, metastore_add_partitions, err) ||
           (err->kind == ERROR_EXISTS && pass_over_present(self, err) &&
            send_entries(self, is_missing, metastore_add_partitions, err));
}

bool hive_entries_register(hive_entries *self, error *err)
{
    for (size_t i = 0; i < self->count; i++)
        if (counts_late(self) ? !bring_home(self, self->slots[i], NULL, err)
                              : !count_files(self, self->slots[i], err))
            return false;
    bool creates = !self->exists || self->target->replaces;
    if (creates && !hive_creation_perform(self, err))
        return false;
    if (creates && self->current.keys.count == 0)
        return true;
    for (size_t i = 0; i < self->count; i++)
        if (self->overwrites || !self->slots[i]->is_registered)
            self->slots[i]->entry.storage.encoded = self->current.whole.storage.encoded;
    return add_partitions(self, err) && send_entries(self, is_registered, metastore_alter, err);
}

bool hive_entries_can_return(hive_entries *self)
{
    const hive_table *planned = &self->target->table;
    hive_table ignored;
    bool found;
    error err;
    self->is_stranded =
        self->is_away && !metastore_get_table(self->target->store, planned->database, planned->name,
                                              &self->memory, &ignored, &found, &err);
    return !self->is_stranded;
}

/* The files are as they were. A call that failed may still have had its effect. */
static bool take_back(hive_entries *self, error *err)
{
    metastore *store = self->target->store;
    for (size_t i = 0; i < self->count; i++) {
        hive_slot *slot = self->slots[i];
        if (!bring_home(self, slot, NULL, err) ||
            (self->has_added && !slot->is_registered && !slot->is_foreign &&
             !metastore_drop_partition(store, &self->current, &slot->values, err)))
            return false;
    }
    if (self->has_created)
        return hive_creation_undo(self, err);
    return !(self->is_away || self->has_added) ||
           send_entries(self, is_registered, metastore_alter, err);
}

static bool count_afterwards(hive_entries *self, error *err)
{
    self->target->replaces = false;
    self->target->request.creation = HIVE_MUST_EXIST;
    if (!hive_entries_fetch(self, err))
        return false;
    for (size_t i = 0; i < self->count; i++)
        if (!count_files(self, self->slots[i], err))
            return false;
    return send_entries(self, is_registered, metastore_alter, err);
}

void hive_entries_conclude(hive_entries *self, bool committed)
{
    const context *job = self->target->run->job;
    const char *label = self->target->request.label;
    error err = {0};
    if (self->is_stranded)
        log_warning(job,
                    "Hive table %s may point at a hidden folder, with all of the old rows or all "
                    "of the new; run the command again",
                    label);
    else if (!committed && !take_back(self, &err))
        log_warning(job, "cannot put Hive table %s back as it was: %s; run the command again",
                    label, err.message);
    if (committed && counts_late(self) && !count_afterwards(self, &err))
        log_warning(job, "Hive table %s has its rows, but no statistics: %s", label, err.message);
}

void hive_entries_free(hive_entries *self)
{
    free(self->slots);
    arena_free(&self->memory);
}
