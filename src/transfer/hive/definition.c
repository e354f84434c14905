#include "transfer/hive/definition.h"

#include <ctype.h>

#include "fs/fs.h"
#include "hive/stanza.h"
#include "hive/storage.h"
#include "hive/types.h"
#include "transfer/settings/settings.h"

/* The characters that the metastore's own database holds. */
#define MAX_COLUMN_COMMENT 256
#define MAX_TABLE_COMMENT 4000

typedef struct {
    const run *run;
    const hive_request *request;
    const schema *source;
    const format *asked; /* by --as-* */
    format_options chosen;
    hive_table *table;
    arena *memory;
} definer;

static bool is_stored_as(const definer *self, const char *name)
{
    return strcmp(hive_storage_format(&self->table->whole.storage)->name, name) == 0;
}

static bool set_default(hive_parameters *parameters, arena *memory, const char *name,
                        const char *value, error *err)
{
    return hive_parameter(parameters, name) != NULL ||
           hive_parameter_set(parameters, memory, name, value, err);
}

bool hive_define_exact_text(hive_storage *storage, arena *memory, error *err)
{
    hive_parameters *serde = &storage->serde_parameters;
    hive_storage_set_format(storage, hive_format_find(slice_of("text")));
    return set_default(serde, memory, "field.delim", "\001", err) &&
           set_default(serde, memory, "serialization.format", hive_parameter(serde, "field.delim"),
                       err) &&
           set_default(serde, memory, "line.delim", "\n", err) &&
           set_default(serde, memory, "escape.delim", "\\", err) &&
           set_default(serde, memory, "serialization.escape.crlf", "true", err);
}

static bool set_delimiter(const definer *self, option_id option, slice delimiter, const char *name,
                          error *err)
{
    if (!option_given(self->run->options, option) || delimiter.length == 0)
        return true;
    char text[2] = {(char)delimiter.data[0], '\0'};
    if (delimiter.length != 1 || text[0] == '\0' || isalnum(delimiter.data[0]))
        return error_set(err, "for Hive, --%s takes an ASCII character that is no letter or digit",
                         option_describe(option)->name);
    return set_default(&self->table->whole.storage.serde_parameters, self->memory, name, text, err);
}

static bool define_text(const definer *self, error *err)
{
    const text_layout *asked = &self->chosen.text;
    hive_storage *storage = &self->table->whole.storage;
    if (!slice_equal(asked->line_end, slice_of("\n")))
        return error_set(err, "Hive reads only text whose lines end in \\n; leave out "
                              "--lines-terminated-by");
    return set_delimiter(self, OPTION_FIELDS_TERMINATED_BY, asked->field_end, "field.delim", err) &&
           set_delimiter(self, OPTION_ESCAPED_BY, asked->escape, "escape.delim", err) &&
           (asked->encoding == NULL ||
            set_default(&storage->serde_parameters, self->memory, "serialization.encoding",
                        asked->encoding, err)) &&
           hive_define_exact_text(storage, self->memory, err);
}

static const char *short_comment(const char *comment, size_t most, arena *memory, error *err)
{
    size_t length = 0;
    for (size_t characters = 0; comment[length] != '\0'; length++)
        if ((comment[length] & 0xc0) != 0x80 && ++characters > most)
            break;
    return arena_copy(memory, (slice){(const uint8_t *)comment, length}, err);
}

static const char *type_of(const definer *self, const field *source, const char *name, error *err)
{
    const char *mapped = hive_parameter(&self->request->mapped_types, name);
    if (mapped != NULL)
        return mapped;
    hive_type_set set = !self->chosen.sqoop_types       ? HIVE_TYPES_NATIVE
                        : self->request->is_hcatalog    ? HIVE_TYPES_SQOOP_HCATALOG
                        : is_stored_as(self, "text")    ? HIVE_TYPES_SQOOP_TEXT
                        : is_stored_as(self, "parquet") ? HIVE_TYPES_SQOOP_PARQUET
                                                        : HIVE_TYPES_SQOOP_HCATALOG;
    field stored = *source;
    if (is_stored_as(self, "avro")) { /* which has no short integers, and only milliseconds */
        stored.bits = 0;
        if ((stored.type == TYPE_TIMESTAMP || stored.type == TYPE_INSTANT) && stored.scale > 3)
            stored.type = TYPE_STRING;
    }
    return arena_format(self->memory, err, "%s", hive_type_for(&stored, set).text);
}

/* Hive passes a Parquet file's schema on as text, in which it quotes no name. */
static bool check_column_name(const definer *self, const char *name, bool is_key, error *err)
{
    bool is_avro = !is_key && is_stored_as(self, "avro");
    const char *unfit = !is_key && is_stored_as(self, "parquet") ? ".,: ;={}()" : ".,:";
    bool valid = name[0] != '\0' && !(is_avro && isdigit((unsigned char)name[0]));
    for (const unsigned char *at = (const unsigned char *)name; *at != '\0'; at++)
        valid &= is_avro ? isalnum(*at) || *at == '_' : *at >= ' ' && strchr(unfit, *at) == NULL;
    if (!valid)
        (void)error_set(err, "'%s' cannot be the name of a column in this Hive table", name);
    else if (hive_columns_find(&self->table->whole.storage.columns, name) != SIZE_MAX)
        (void)error_set(err, "two columns would be called %s in Hive", name);
    else
        return true;
    return error_hint(err, "rename it with --query and AS");
}

static bool add_column(const definer *self, const field *source, error *err)
{
    hive_column added = {.name = hive_name(self->memory, slice_of(source->name), err)};
    if (added.name == NULL)
        return false;
    if (hive_columns_find(&self->table->keys, added.name) != SIZE_MAX)
        return true;
    bool has_comment = source->comment != NULL && source->comment[0] != '\0';
    return check_column_name(self, added.name, false, err) &&
           (added.type = type_of(self, source, added.name, err)) != NULL &&
           (!has_comment || (added.comment = short_comment(source->comment, MAX_COLUMN_COMMENT,
                                                           self->memory, err))) &&
           hive_columns_add(&self->table->whole.storage.columns, self->memory, added, err);
}

static bool add_key(const definer *self, const char *name, error *err)
{
    if (hive_columns_find(&self->table->keys, name) != SIZE_MAX)
        return true;
    const char *mapped = hive_parameter(&self->request->mapped_types, name);
    hive_column key = {name, mapped != NULL ? mapped : "string", NULL};
    return check_column_name(self, name, true, err) &&
           hive_columns_add(&self->table->keys, self->memory, key, err);
}

static bool define_columns(const definer *self, error *err)
{
    const hive_request *request = self->request;
    for (size_t i = 0; i < request->keys.count; i++)
        if (!add_key(self, request->keys.items[i], err))
            return false;
    for (size_t i = 0; i < request->mapped_types.names.count; i++) {
        const char *name = request->mapped_types.names.items[i];
        if (schema_find(self->source, name) == NO_COLUMN && !text_list_has(&request->keys, name))
            return error_set(err, "--map-column-hive names %s, which is not imported", name);
    }
    for (size_t i = 0; i < self->source->count; i++)
        if (!add_column(self, &self->source->fields[i], err))
            return false;
    return self->table->whole.storage.columns.count > 0 ||
           error_set(err, "a Hive table needs a column besides its partition keys");
}

/* The metastore would take a path without a scheme to be on its own default file system. */
static bool qualify_location(const definer *self, error *err)
{
    hive_storage *storage = &self->table->whole.storage;
    location place;
    if (storage->location == NULL)
        return true;
    if (!location_open(self->run->job, storage->location, &place, err))
        return false;
    storage->location = arena_copy(self->memory, slice_of(place.url), err);
    location_close(&place);
    return storage->location != NULL;
}

static bool define_kind(const definer *self, const char *comment, error *err)
{
    const options *given = self->run->options;
    hive_table *table = self->table;
    const char *folder = option_text(given, OPTION_EXTERNAL_TABLE_DIR);
    bool external = folder != NULL || option_given(given, OPTION_HCATALOG_EXTERNAL_TABLE);
    *table = (hive_table){.database = self->request->database,
                          .name = self->request->table,
                          .kind = external ? "EXTERNAL_TABLE" : "MANAGED_TABLE",
                          .whole.storage.location = folder};
    /* In place of Sqoop's RCFile, which Ladle does not write. */
    bool is_orc = self->request->is_hcatalog && strcmp(self->asked->name, "text") == 0 &&
                  !option_given(given, OPTION_AS_TEXTFILE) &&
                  !option_given(given, OPTION_HCATALOG_STORAGE_STANZA);
    const hive_format *kind = hive_format_find(slice_of(is_orc ? "orc" : self->asked->name));
    if (kind == NULL)
        return error_set(err, "Ladle makes no Hive table of %s files", self->asked->name);
    hive_storage_set_format(&table->whole.storage, kind);
    hive_parameters *parameters = &table->whole.parameters;
    return (!external || hive_parameter_set(parameters, self->memory, "EXTERNAL", "TRUE", err)) &&
           (comment == NULL || comment[0] == '\0' ||
            ((comment = short_comment(comment, MAX_TABLE_COMMENT, self->memory, err)) != NULL &&
             hive_parameter_set(parameters, self->memory, "comment", comment, err)));
}

bool hive_define_table(const run *this_run, const hive_request *request, const schema *source,
                       const char *comment, arena *memory, hive_table *table,
                       const char **storage_clauses, bool *understood, error *err)
{
    definer self = {
        .run = this_run, .request = request, .source = source, .table = table, .memory = memory};
    const char *stanza = option_text(this_run->options, OPTION_HCATALOG_STORAGE_STANZA);
    *storage_clauses = NULL;
    *understood = true;
    if (!settings_format(this_run, &self.asked, &self.chosen, err) ||
        !define_kind(&self, comment, err) ||
        (stanza != NULL &&
         !hive_stanza_apply(stanza, table, memory, understood, storage_clauses, err)))
        return false;
    return (!is_stored_as(&self, "text") || define_text(&self, err)) &&
           define_columns(&self, err) && qualify_location(&self, err);
}
