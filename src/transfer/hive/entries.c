#include "transfer/hive/entries.h"

#include <stdlib.h>
#include <unistd.h>

#include "fs/walk.h"
#include "hive/storage.h"
#include "transfer/publish/claim.h"

/* While an entry points at a stand-in, this parameter has its own folder. */
#define HOME_PARAMETER "ladle.v1.home"

static const char *home_of(const hive_entry *entry)
{
    const char *home = hive_parameter(&entry->parameters, HOME_PARAMETER);
    const char *current = entry->storage.location;
    return home != NULL && current != NULL && strstr(current, CONTROL_NAME "/") != NULL ? home
                                                                                        : current;
}

bool hive_entries_add(hive_entries *self, hive_slot *slot, error *err)
{
    if ((self->count & (self->count - 1)) == 0) {
        hive_slot **slots = reallocarray(self->slots, 2 * self->count + 1, sizeof(hive_slot *));
        if (slots == NULL)
            return error_memory(err);
        self->slots = slots;
    }
    self->slots[self->count++] = slot;
    return true;
}

static bool fetch_table(hive_entries *self, error *err)
{
    const hive_table *planned = &self->target->table;
    return metastore_get_table(self->target->store, planned->database, planned->name, &self->memory,
                               &self->current, &self->exists, err);
}

/* Another run may have created the table meanwhile, which does no harm if it is the same. */
static bool check_table(const hive_entries *self, error *err)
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
    if (!fetch_table(self, err) || (!target->replaces && !check_table(self, err)))
        return false;
    bool stays = self->exists && !target->replaces;
    self->table_folder = home_of(stays ? &self->current.whole : &target->table.whole);
    hive_entry *entries = &self->current.whole;
    if (stays && self->current.keys.count > 0 && !fetch_partitions(self, &entries, err))
        return false;
    for (size_t i = 0; i < self->count; i++) {
        hive_slot *slot = self->slots[i];
        slot->is_registered = stays && entries[i].encoded.length > 0;
        slot->entry = slot->is_registered ? entries[i] : (hive_entry){.values = slot->values};
        slot->folder = slot->is_registered
                           ? home_of(&slot->entry)
                           : path_join(&self->memory, self->table_folder, slot->name, err);
        if (slot->folder == NULL)
            return false;
    }
    return true;
}

/* One folder has many spellings; only opening it gives the one that Ladle compares. */
static bool is_same_folder(const location *place, const char *url, bool *same, error *err)
{
    location other;
    *same = strcmp(url, place->url) == 0;
    if (*same)
        return true;
    if (!location_open(place->fs->job, url, &other, err))
        return false;
    *same = strcmp(other.url, place->url) == 0;
    location_close(&other);
    return true;
}

bool hive_entries_owns_folder(const hive_entries *self, const location *place, bool *owns,
                              error *err)
{
    const char *folder = self->exists ? home_of(&self->current.whole) : NULL;
    *owns = false;
    return folder == NULL || !hive_table_owns_files(&self->current) ||
           is_same_folder(place, folder, owns, err);
}

static bool measure(const location *place, const char *path, hive_statistics *found, error *err)
{
    found_files files = {0};
    bool ok = fs_walk(place->fs, path, &files, err) || err->kind == ERROR_NOT_FOUND;
    *found = (hive_statistics){.rows = -1, .files = files.count, .bytes = files.size};
    found_files_free(&files);
    return ok;
}

bool hive_folder_has_files(const location *place, bool *has_files, error *err)
{
    hive_statistics found;
    bool ok = measure(place, place->path, &found, err);
    *has_files = found.files > 0;
    return ok;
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

bool hive_entries_mend(hive_entries *self, error *err)
{
    hive_slot *slot = self->slots[0];
    hive_statistics found;
    if (!slot->is_registered)
        return true;
    bool is_away = hive_parameter(&slot->entry.parameters, HOME_PARAMETER) != NULL;
    if (!is_away && !measure(self->place, slot->path, &found, err))
        return false;
    bool is_stale = !is_away && has_rows_noted(slot) &&
                    hive_known_rows(&slot->entry.parameters, found.files, found.bytes) < 0;
    return (!(is_away || is_stale) ||
            (bring_home(self, slot, NULL, err) && alter_only(self, err))) &&
           check_slot(self, slot, err);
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

static bool is_unregistered(const hive_slot *slot)
{
    return !slot->is_registered;
}

/* The old table goes only if the metastore will take the new one. The trial borrows the old folder,
 * because the metastore would make a missing one. */
static bool try_definition(hive_entries *self, error *err)
{
    hive_table trial = self->target->table;
    if (!self->exists ||
        (trial.whole.storage.location = self->current.whole.storage.location) == NULL)
        return true;
    trial.name =
        arena_format(&self->memory, err, "ladle_trial_%ld_%.0f", (long)getpid(), clock_seconds());
    return trial.name != NULL && metastore_create_table(self->target->store, &trial, err) &&
           metastore_drop_table(self->target->store, &trial, false, err);
}

bool hive_entries_prepare(hive_entries *self, error *err)
{
    bool is_in_place, has_statistics = false;
    if (!hive_entries_fetch(self, err) ||
        !is_same_folder(self->place,
                        self->spans_table ? self->table_folder : self->slots[0]->folder,
                        &is_in_place, err))
        return false;
    if (!is_in_place)
        return error_set(err, "Hive table %s was moved by someone else during the import",
                         self->target->request.label);
    for (size_t i = 0; i < self->count; i++) {
        hive_slot *slot = self->slots[i];
        hive_statistics old = {0};
        if (!check_slot(self, slot, err) ||
            (!self->overwrites && !measure(self->place, slot->path, &old, err)))
            return false;
        slot->kept_rows =
            old.bytes == 0 ? 0 : hive_known_rows(&slot->entry.parameters, old.files, old.bytes);
        has_statistics |= has_rows_noted(slot);
        if (!bring_home(self, slot, NULL, err))
            return false;
    }
    return (!self->target->replaces || try_definition(self, err)) &&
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
    if (!measure(self->place, slot->path, &known, err))
        return false;
    known.rows = slot->kept_rows < 0 ? -1 : slot->kept_rows + slot->rows;
    return bring_home(self, slot, &known, err);
}

/* A metastore may change a new table's kind and folder as it sees fit. */
static bool check_created(const hive_entries *self, error *err)
{
    bool as_asked = self->exists && hive_why_unwritable(&self->current) == NULL;
    if (as_asked && self->current.keys.count == 0 &&
        !is_same_folder(self->place, self->current.whole.storage.location, &as_asked, err))
        return false;
    if (as_asked)
        return true;
    (void)error_set(err, "the metastore did not create Hive table %s as it was asked to",
                    self->target->request.label);
    return error_hint(err, "create the table in Hive first, or use --external-table-dir");
}

static bool create_table(hive_entries *self, error *err)
{
    hive_target *target = self->target;
    hive_table *planned = &target->table;
    if (self->exists) {
        const char *folder = home_of(&self->current.whole);
        location old = {0};
        if (folder != NULL && !location_open(target->run->job, folder, &old, err))
            return false;
        bool is_reused = folder != NULL && path_is_within(self->place->url, old.url);
        location_close(&old);
        if (!metastore_drop_table(target->store, &self->current, !is_reused, err))
            return false;
    }
    const hive_parameters *counted =
        planned->keys.count == 0 ? &self->slots[0]->entry.parameters : &(hive_parameters){0};
    for (size_t i = 0; i < counted->names.count; i++)
        if (!hive_parameter_set(&planned->whole.parameters, &target->memory,
                                counted->names.items[i], counted->values.items[i], err))
            return false;
    self->has_created = metastore_create_table(target->store, planned, err);
    bool has_rival = !self->has_created && err->kind == ERROR_EXISTS && planned->keys.count > 0;
    if ((!self->has_created && !has_rival) || !fetch_table(self, err) ||
        (has_rival && !check_table(self, err)))
        return false;
    return check_created(self, err);
}

bool hive_entries_register(hive_entries *self, error *err)
{
    for (size_t i = 0; i < self->count; i++)
        if (counts_late(self) ? !bring_home(self, self->slots[i], NULL, err)
                              : !count_files(self, self->slots[i], err))
            return false;
    bool creates = !self->exists || self->target->replaces;
    if (creates && !create_table(self, err))
        return false;
    if (creates && self->current.keys.count == 0)
        return true;
    for (size_t i = 0; i < self->count; i++)
        if (self->overwrites || !self->slots[i]->is_registered)
            self->slots[i]->entry.storage.encoded = self->current.whole.storage.encoded;
    self->has_added = true;
    return send_entries(self, is_unregistered, metastore_add_partitions, err) &&
           send_entries(self, is_registered, metastore_alter, err);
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
    if (self->has_created)
        return metastore_drop_table(store, &self->target->table, false, err);
    for (size_t i = 0; i < self->count; i++) {
        hive_slot *slot = self->slots[i];
        if (!bring_home(self, slot, NULL, err) ||
            (self->has_added && !slot->is_registered &&
             !metastore_drop_partition(store, &self->current, &slot->values, err)))
            return false;
    }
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
