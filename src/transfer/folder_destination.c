/* An import into a folder of part files. */
#include "transfer/destination.h"

#include <stdlib.h>

#include "format/names.h"
#include "fs/walk.h"
#include "transfer/settings.h"

typedef struct {
    destination base;
    location place;
    publish_mode mode;
    format_options options;
    file_set set;
    const char *base_name;
    bool mark_success;
} folder;

const char *folder_destination_path(const run *this_run, const selection *rows, error *err)
{
    options *given = this_run->options;
    const char *target = option_text(given, OPTION_TARGET_DIR), *name = rows->table_name;
    const char *parent = option_text(given, OPTION_WAREHOUSE_DIR);
    if (target != NULL)
        return target;
    if (name == NULL || strpbrk(name, "/:") != NULL || strspn(name, ".") == strlen(name)) {
        error_set(err, "%s cannot be the name of a folder", rows->label);
        error_hint(err, "name the folder with --target-dir");
        return NULL;
    }
    return parent != NULL ? arena_format(&given->memory, err, "%s/%s", parent, name) : name;
}

static bool refuse_existing(const folder *self, error *err)
{
    error_set_kind(err, ERROR_EXISTS, "%s exists already", self->base.label);
    return error_hint(err, "replace it with --delete-target-dir, or add to it with --append");
}

/* New files take the columns of the old, in their order. */
static bool adopt_columns(folder *self, const schema *old, const char *name, error *err)
{
    schema *columns = &self->base.columns;
    size_t *sources = self->base.sources = calloc(old->count + 1, sizeof *sources);
    if (sources == NULL)
        return error_memory(err);
    names_match(old, columns, sources);
    for (size_t i = 0; i < old->count; i++) {
        if (sources[i] == NO_COLUMN || old->fields[i].origin == ORIGIN_UNREADABLE)
            return error_set(err, "%s has a column %s, which this import lacks", name, old->fields[i].name);
    }
    for (size_t source = 0; source < columns->count; source++) {
        size_t i = 0;
        while (i < old->count && sources[i] != source)
            i++;
        if (i == old->count)
            return error_set(err, "%s has no column %s", name, columns->fields[source].name);
    }
    schema adopted = {0};
    bool done = true;
    for (size_t i = 0; done && i < old->count; i++) {
        field each = old->fields[i];
        each.jdbc = columns->fields[sources[i]].jdbc;
        each.source_name = columns->fields[sources[i]].source_name;
        each.required = false;
        done = schema_add(&adopted, &each, err);
    }
    schema_free(columns);
    *columns = adopted;
    return done;
}

static bool match_old_file(folder *self, const char *path, error *err)
{
    file_system *fs = self->place.fs;
    const format *own = self->set.format, *found = own;
    input *in = NULL;
    reader *old = NULL;
    bool done = fs->driver->open(fs, path, &in, err) && format_detect(in, &found, err);
    if (done && found != own)
        done = error_set(err, "%s is a %s file, and this import writes %s", in->name, found->name, own->name);
    if (done && own->has_schema)
        done = (own->open_reader(&self->options, NULL, in, &old, err) ||
                error_context(err, "reading %s", in->name)) &&
               adopt_columns(self, &old->columns, in->name, err);
    reader_free(old);
    input_free(in);
    return done || error_hint(err, "import into a new folder, or replace this one with --delete-target-dir");
}

static bool match_old_files(folder *self, error *err)
{
    fs_listing listing = {0};
    bool done = fs_list(self->place.fs, self->place.path, &listing, err);
    for (size_t i = listing.count; done && i-- > 0;) {
        const fs_entry *each = &listing.entries[i];
        if (each->is_folder || each->size == 0 || fs_name_is_hidden(each->name))
            continue;
        const char *path = path_join(&listing.memory, self->place.path, each->name, err);
        done = path != NULL && match_old_file(self, path, err);
        break;
    }
    fs_listing_free(&listing);
    return done;
}

static bool folder_begin(destination *base, error *err)
{
    folder *self = (folder *)base;
    if (!publication_begin_for(self->set.run->options, &self->place, self->mode, &base->files, err))
        return err->kind == ERROR_EXISTS && self->mode == PUBLISH_NEW && refuse_existing(self, err);
    self->set.files = base->files;
    return self->mode != PUBLISH_APPEND ||
           (publication_next_part(base->files, self->base_name, &self->set.first_number, err) &&
            match_old_files(self, err));
}

static bool folder_open_part(destination *base, unsigned number, unsigned count,
                             const losses *policy, part **opened, error *err)
{
    return file_set_open_part(&((folder *)base)->set, number, count, policy, opened, err);
}

/* Sqoop leaves an Avro schema beside its generated code, and scripts hand it to Hive. */
static bool write_schema_file(folder *self, error *err)
{
    const char *outdir = option_text(self->set.run->options, OPTION_OUTDIR);
    const char *name = self->options.record_name != NULL ? self->options.record_name : self->options.table_name;
    buffer text = {0};
    const char *path = arena_format(&self->place.memory, err, "%s/%s.avsc", outdir != NULL ? outdir : ".",
                                    name != NULL ? path_name(name) : "AutoGeneratedSchema");
    bool done = path != NULL && self->set.format->schema_file(&self->options, &self->base.columns, &text, err) &&
                buffer_check(&text, err) && write_local_file(path, buffer_slice(&text), err);
    buffer_free(&text);
    return done;
}

static bool folder_commit(destination *base, error *err)
{
    folder *self = (folder *)base;
    if (!publication_commit(base->files, self->mark_success && self->mode != PUBLISH_APPEND, err))
        return false;
    bool wanted = self->options.sqoop_types || option_given(self->set.run->options, OPTION_OUTDIR);
    if (wanted && self->set.format->schema_file != NULL && !write_schema_file(self, err))
        log_warning(self->options.job, "the schema file was not written: %s", err->message);
    return true;
}

static void folder_free(destination *base)
{
    folder *self = (folder *)base;
    publication_free(base->files);
    schema_free(&base->columns);
    free(base->sources);
    location_close(&self->place);
    free(self);
}

static bool read_names(folder *self, error *err)
{
    const config *properties = self->options.job->config;
    self->base_name = config_get(properties, "mapreduce.output.basename", "part");
    self->mark_success = true;
    if (strchr(self->base_name, '/') != NULL || fs_name_is_hidden(self->base_name))
        return error_set(err, "mapreduce.output.basename cannot be %s: readers would not see the files", self->base_name);
    self->set.prefix = arena_format(&self->place.memory, err, "%s-m-", self->base_name);
    self->base.label = location_label(&self->place, self->place.path, &self->place.memory, err);
    return self->set.prefix != NULL && self->base.label != NULL &&
           config_get_bool(properties, "mapreduce.fileoutputcommitter.marksuccessfuljobs", &self->mark_success, err);
}

/* A real run leaves this to the publication, which first clears away what a killed one left. */
static bool look_ahead(folder *self, error *err)
{
    bool exists = false;
    return fs_exists(self->place.fs, self->place.path, NULL, &exists, err) &&
           (!exists || self->mode != PUBLISH_NEW || refuse_existing(self, err)) &&
           (self->mode != PUBLISH_APPEND || match_old_files(self, err));
}

bool folder_destination_open(const run *this_run, const selection *rows, const schema *columns,
                             destination **opened, error *err)
{
    static const destination_functions functions = {folder_begin, folder_open_part, folder_commit, folder_free};
    const options *given = this_run->options;
    folder *self = calloc(1, sizeof *self);
    if (self == NULL)
        return error_memory(err);
    self->base.functions = &functions;
    self->mode = option_given(given, OPTION_APPEND)              ? PUBLISH_APPEND
                 : option_given(given, OPTION_DELETE_TARGET_DIR) ? PUBLISH_REPLACE
                                                                 : PUBLISH_NEW;
    self->set = (file_set){.run = this_run, .options = &self->options, .columns = &self->base.columns};
    const char *path = folder_destination_path(this_run, rows, err);
    bool done = path != NULL && settings_format(this_run, &self->set.format, &self->options, err);
    self->options.table_name = rows->table_name;
    done = done && schema_copy(&self->base.columns, columns, err) &&
           self->set.format->adapt(&self->options, &self->base.columns, err) &&
           file_set_read_limit(given, &self->set.max_bytes, err) &&
           location_open(this_run->job, path, &self->place, err) && read_names(self, err) &&
           (!option_given(given, OPTION_DRY_RUN) || look_ahead(self, err));
    if (!done) {
        folder_free(&self->base);
        return false;
    }
    self->base.keeps_misfits = self->set.format->keeps_misfits;
    self->base.is_text = self->base.takes_any_type = self->set.format->magic == NULL;
    *opened = &self->base;
    return true;
}
