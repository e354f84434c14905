#include "transfer/hive/creation.h"

#include <inttypes.h>
#include <xxhash.h>

#include "hive/storage.h"
#include "transfer/hive/folder.h"

bool hive_creation_owns_folder(const hive_entries *self, const location *place, bool *owns,
                               error *err)
{
    const char *folder = self->exists ? hive_entry_home(&self->current.whole) : NULL;
    *owns = false;
    return folder == NULL || !hive_table_owns_files(&self->current) ||
           hive_folder_is(place, folder, owns, err);
}

/* The trial borrows the old folder, because the metastore would make a missing one. In case a kill
 * leaves it, it is external, and has a name by which the next run finds it. */
bool hive_creation_try(hive_entries *self, error *err)
{
    metastore *store = self->target->store;
    hive_table trial = self->target->table;
    const hive_parameters *planned = &self->target->table.whole.parameters;
    if (!self->exists ||
        (trial.whole.storage.location = self->current.whole.storage.location) == NULL)
        return true;
    trial.name = arena_format(&self->memory, err, "ladle_trial_%016" PRIx64,
                              (uint64_t)XXH3_64bits(trial.name, strlen(trial.name)));
    trial.kind = "EXTERNAL_TABLE";
    trial.whole.parameters = (hive_parameters){0};
    if (trial.name == NULL ||
        !hive_parameters_add(&trial.whole.parameters, &self->memory, planned, err) ||
        !hive_parameter_set(&trial.whole.parameters, &self->memory, "EXTERNAL", "TRUE", err))
        return false;
    hive_parameter_remove(&trial.whole.parameters, "external.table.purge");
    return metastore_drop_table(store, &trial, false, err) &&
           metastore_create_table(store, &trial, err) &&
           metastore_drop_table(store, &trial, false, err);
}

/* A metastore may change a new table's kind and folder as it sees fit. */
static bool check_created(const hive_entries *self, error *err)
{
    bool as_asked = self->exists && hive_why_unwritable(&self->current) == NULL;
    if (as_asked && self->current.keys.count == 0 &&
        !hive_folder_is(self->place, self->current.whole.storage.location, &as_asked, err))
        return false;
    if (as_asked)
        return true;
    (void)error_set(err, "the metastore did not create Hive table %s as it was asked to",
                    self->target->request.label);
    return error_hint(err, "create the table in Hive first, or use --external-table-dir");
}

static bool drop_old(const hive_entries *self, error *err)
{
    const char *folder = hive_entry_home(&self->current.whole);
    location old = {0};
    if (folder != NULL && !location_open(self->target->run->job, folder, &old, err))
        return false;
    bool is_reused = folder != NULL && path_is_within(self->place->url, old.url);
    location_close(&old);
    if (metastore_drop_table(self->target->store, &self->current, !is_reused, err))
        return true;
    return error_state(err, "Hive table %s may have been dropped", self->target->request.label);
}

bool hive_creation_perform(hive_entries *self, error *err)
{
    hive_target *target = self->target;
    hive_table *planned = &target->table;
    bool drops = self->exists;
    if ((planned->keys.count == 0 &&
         !hive_parameters_add(&planned->whole.parameters, &target->memory,
                              &self->slots[0]->entry.parameters, err)) ||
        (drops && !drop_old(self, err)))
        return false;
    bool created = metastore_create_table(target->store, planned, err);
    bool has_rival = !created && err->kind == ERROR_EXISTS;
    self->has_created = !has_rival; /* a call that failed may still have had its effect */
    if ((created || (has_rival && planned->keys.count > 0)) &&
        hive_entries_fetch_table(self, err) && (created || hive_entries_check_table(self, err)) &&
        check_created(self, err))
        return true;
    return drops && error_state(err, "Hive table %s was dropped, and no new one is in its place",
                                target->request.label);
}

bool hive_creation_undo(hive_entries *self, error *err)
{
    metastore *store = self->target->store;
    text_list names = {0};
    if (!hive_entries_fetch_table(self, err) ||
        (self->exists && self->current.keys.count > 0 &&
         !metastore_partition_names(store, &self->current, &self->memory, &names, err)))
        return false;
    return !self->exists || names.count > 0 ||
           metastore_drop_table(store, &self->current, false, err);
}
