#include "jobs/sqoop_properties.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/percent.h"

/* With `stored`, that value of the property stands for the option with the value `given`. */
typedef struct {
    const char *property;
    option_id id;
    const char *stored, *given;
} mapping;

#define SAME(property, id)                \
    {                                     \
        property, OPTION_##id, NULL, NULL \
    }
#define SWITCH(property, id)                  \
    {                                         \
        property, OPTION_##id, "true", "true" \
    }

static const mapping mappings[] = {
    SAME("db.connect.string", CONNECT),
    SAME("db.username", USERNAME),
    SAME("db.password", PASSWORD),
    SWITCH("db.require.password", ASK_PASSWORD),
    SAME("db.password.file", PASSWORD_FILE),
    SAME("db.password.alias", PASSWORD_ALIAS),
    SAME("jdbc.driver.class", DRIVER),
    SAME("connection.manager", CONNECTION_MANAGER),
    SWITCH("relaxed.isolation", RELAXED_ISOLATION),
    SAME("db.table", TABLE),
    SAME("db.column.list", COLUMNS),
    SAME("db.where.clause", WHERE),
    SAME("db.query", QUERY),
    SAME("import.all_tables.exclude", EXCLUDE_TABLES),
    SAME("mapreduce.num.mappers", NUM_MAPPERS),
    SAME("db.split.column", SPLIT_BY),
    SAME("db.query.boundary", BOUNDARY_QUERY),
    SAME("split.limit", SPLIT_LIMIT),
    SWITCH("reset.onemapper", AUTORESET_TO_ONE_MAPPER),
    SWITCH("direct.import", DIRECT),
    SAME("import.direct.split.size", DIRECT_SPLIT_SIZE),
    SAME("hdfs.target.dir", TARGET_DIR),
    SAME("hdfs.warehouse.dir", WAREHOUSE_DIR),
    SWITCH("hdfs.append.dir", APPEND),
    SWITCH("hdfs.delete-target.dir", DELETE_TARGET_DIR),
    {"hdfs.file.format", OPTION_AS_PARQUETFILE, "ParquetFile", "true"},
    {"hdfs.file.format", OPTION_AS_AVRODATAFILE, "AvroDataFile", "true"},
    {"hdfs.file.format", OPTION_AS_SEQUENCEFILE, "SequenceFile", "true"},
    {"hdfs.file.format", OPTION_AS_BINARYFILE, "BinaryFile", "true"},
    SWITCH("enable.compression", COMPRESS),
    SAME("compression.codec", COMPRESSION_CODEC),
    SAME("null.string", NULL_STRING),
    SAME("null.non-string", NULL_NON_STRING),
    SAME("input.null.string", INPUT_NULL_STRING),
    SAME("input.null.non-string", INPUT_NULL_NON_STRING),
    {"incremental.mode", OPTION_INCREMENTAL, "AppendRows", "append"},
    {"incremental.mode", OPTION_INCREMENTAL, "DateLastModified", "lastmodified"},
    SAME("incremental.col", CHECK_COLUMN),
    SAME("incremental.last.value", LAST_VALUE),
    SAME("merge.key.col", MERGE_KEY),
    SAME("merge.new.path", NEW_DATA),
    SAME("merge.old.path", ONTO),
    SAME("export.source.dir", EXPORT_DIR),
    SAME("export.update.col", UPDATE_KEY),
    {"export.new.update", OPTION_UPDATE_MODE, "AllowInsert", "allowinsert"},
    SAME("db.export.call", CALL),
    SAME("db.export.staging.table", STAGING_TABLE),
    SWITCH("db.clear.staging.table", CLEAR_STAGING_TABLE),
    SWITCH("db.batch", BATCH),
    SWITCH("hive.import", HIVE_IMPORT),
    SAME("hive.database.name", HIVE_DATABASE),
    SAME("hive.table.name", HIVE_TABLE),
    SWITCH("hive.overwrite.table", HIVE_OVERWRITE),
    SWITCH("hive.fail.table.exists", CREATE_HIVE_TABLE),
    SAME("hive.partition.key", HIVE_PARTITION_KEY),
    SAME("hive.partition.value", HIVE_PARTITION_VALUE),
    SAME("hive.external.table.dir", EXTERNAL_TABLE_DIR),
    SWITCH("hive.drop.delims", HIVE_DROP_IMPORT_DELIMS),
    SAME("hive.delims.replacement", HIVE_DELIMS_REPLACEMENT),
    SAME("hs2.url", HS2_URL),
    SAME("hs2.user", HS2_USER),
    SAME("hs2.password", HS2_PASSWORD),
    SAME("hs2.keytab", HS2_KEYTAB),
    SAME("hcatalog.database.name", HCATALOG_DATABASE),
    SAME("hcatalog.table.name", HCATALOG_TABLE),
    SAME("hcatalog.partition.keys", HCATALOG_PARTITION_KEYS),
    SAME("hcatalog.partition.values", HCATALOG_PARTITION_VALUES),
    SWITCH("hcatalog.create.table", CREATE_HCATALOG_TABLE),
    SWITCH("hcatalog.drop.and.create.table", DROP_AND_CREATE_HCATALOG_TABLE),
    SWITCH("hcatalog.external.table", HCATALOG_EXTERNAL_TABLE),
    SAME("hcatalog.storage.stanza", HCATALOG_STORAGE_STANZA),
    SAME("codegen.java.classname", CLASS_NAME),
    SAME("codegen.java.packagename", PACKAGE_NAME),
    SAME("codegen.output.dir", OUTDIR),
    SAME("codegen.compile.dir", BINDIR),
    SAME("codegen.jar.file", JAR_FILE),
    SAME("mapreduce.job.name", MAPREDUCE_JOB_NAME),
    SWITCH("verbose", VERBOSE),
    SAME("hbase.table", HBASE_TABLE),
    SAME("accumulo.table", ACCUMULO_TABLE),
};

/* What Sqoop stores for options that were not given. */
static const char *const defaults[][2] = {
    {"split.limit", "null"},
    {"import.direct.split.size", "0"},
    {"codegen.output.dir", "."},
    {"mapreduce.num.mappers", "4"},
};

static void list_option(option_id id, const char *value, buffer *lines)
{
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        const mapping *each = &mappings[i];
        if (each->id == id && (each->given == NULL || strcasecmp(each->given, value) == 0)) {
            buffer_format(lines, "%s = %s\n", each->property, each->stored ? each->stored : value);
            return;
        }
    }
    buffer_format(lines, "ladle.%s = %s\n", option_describe(id)->name, value);
}

void sqoop_properties_list(const options *given, buffer *lines)
{
    for (option_id id = 0; id < OPTION_COUNT; id++)
        if (option_given(given, id))
            list_option(id, option_text(given, id), lines);
    for (size_t i = 0; i < given->extra.count; i++)
        buffer_format(lines, "tool.arguments.%zu = %s\n", i, given->extra.items[i]);
    for (size_t i = 0; i < given->config_files.count; i++)
        buffer_format(lines, "ladle.conf.%zu = %s\n", i, given->config_files.items[i]);
    for (size_t i = 0; i < given->properties.count; i++) {
        const char *setting = given->properties.items[i], *equals = strchrnul(setting, '=');
        buffer_format(lines, "%.*s = %s\n", (int)(equals - setting), setting,
                      equals + (*equals == '='));
    }
}

typedef struct {
    json_t *stored;
    option_audience tool;
    options *given;
} reader;

static const char *stored_value(const reader *self, const char *prefix, const char *name)
{
    char property[128];
    (void)snprintf(property, sizeof property, "%s%s", prefix, name); /* both are our own */
    const char *value = json_string_value(json_object_get(self->stored, property));
    for (size_t i = 0; value != NULL && i < COUNT_OF(defaults); i++)
        if (strcmp(property, defaults[i][0]) == 0 && strcmp(value, defaults[i][1]) == 0)
            return NULL;
    return value;
}

/* Sqoop stores all options for every tool. */
static bool set(const reader *self, option_id id, const char *value, error *err)
{
    return !(option_describe(id)->audience & self->tool) ||
           options_set(self->given, id, value, err);
}

/* Characters are stored as their codes. */
static bool read_delimiter(const reader *self, const char *prefix, const char *name, long usual,
                           option_id id, error *err)
{
    const char *stored = stored_value(self, prefix, name);
    long code = stored != NULL ? strtol(stored, NULL, 10) : usual;
    if (code == usual)
        return true;
    const char *spelled = arena_format(&self->given->memory, err, "\\0x%02lx", code);
    return spelled != NULL && set(self, id, spelled, err);
}

static bool read_delimiters(const reader *self, bool input, error *err)
{
    static const option_id ids[2][5] = {
        {OPTION_FIELDS_TERMINATED_BY, OPTION_LINES_TERMINATED_BY, OPTION_ESCAPED_BY,
         OPTION_OPTIONALLY_ENCLOSED_BY, OPTION_ENCLOSED_BY},
        {OPTION_INPUT_FIELDS_TERMINATED_BY, OPTION_INPUT_LINES_TERMINATED_BY,
         OPTION_INPUT_ESCAPED_BY, OPTION_INPUT_OPTIONALLY_ENCLOSED_BY, OPTION_INPUT_ENCLOSED_BY}};
    const char *prefix = input ? "codegen.input.delimiters." : "codegen.output.delimiters.";
    const char *required = stored_value(self, prefix, "enclose.required");
    bool always = required != NULL && strcmp(required, "true") == 0;
    long between = option_given(self->given, OPTION_HIVE_IMPORT) ? 1 : ',';
    return read_delimiter(self, prefix, "field", input ? 0 : between, ids[input][0], err) &&
           read_delimiter(self, prefix, "record", input ? 0 : '\n', ids[input][1], err) &&
           read_delimiter(self, prefix, "escape", 0, ids[input][2], err) &&
           read_delimiter(self, prefix, "enclose", 0, ids[input][3 + always], err);
}

/* Adds the properties PREFIX.NAME to the option's value, each as NAME=value. */
static bool read_pairs(const reader *self, const char *prefix, option_id id, error *err)
{
    const char *start = option_text(self->given, id), *name;
    bool is_url = start != NULL, has_query = is_url && strchr(start, '?') != NULL;
    buffer text = {0};
    json_t *value;
    json_object_foreach(self->stored, name, value)
    {
        if (!text_starts_with(name, prefix) || !json_is_string(value))
            continue;
        const char *joint = !is_url                      ? ","
                            : strchr(start, ';') != NULL ? ";"
                            : has_query                  ? "&"
                                                         : "?";
        buffer_format(&text, "%s%s%s=", is_url && text.length == 0 ? start : "",
                      is_url || text.length > 0 ? joint : "", name + strlen(prefix));
        if (*joint == ';')
            buffer_append_text(&text, json_string_value(value));
        else
            percent_encode(&text, slice_of(json_string_value(value)), "()<>:/ ");
        has_query = true;
    }
    if (text.length == 0 && !text.failed)
        return true;
    const char *joined = arena_take(&self->given->memory, &text, err);
    return joined != NULL && set(self, id, joined, err);
}

static bool read_arguments(const reader *self, error *err)
{
    for (unsigned i = 0;; i++) {
        char number[16];
        (void)snprintf(number, sizeof number, "%u", i);
        const char *argument = stored_value(self, "tool.arguments.", number);
        if (argument == NULL)
            return true;
        if (strcmp(argument, "--") != 0 &&
            !text_list_add(&self->given->extra, &self->given->memory, slice_of(argument), err))
            return false;
    }
}

/* All that differed from Hadoop's configuration, including what Sqoop itself had set. */
static bool read_configuration(json_t *stored, options *given, error *err)
{
    const char *name;
    json_t *value;
    json_object_foreach(stored, name, value)
    {
        if (!json_is_string(value) || strstr(name, "genericoptionsparser") != NULL ||
            text_starts_with(name, "sqoop.metastore."))
            continue;
        const char *setting =
            arena_format(&given->memory, err, "%s=%s", name, json_string_value(value));
        if (setting == NULL ||
            !text_list_add(&given->properties, &given->memory, slice_of(setting), err))
            return false;
    }
    return true;
}

bool sqoop_properties_read(json_t *job, option_audience tool, options *given, error *err)
{
    reader self = {json_object_get(job, "SqoopOptions"), tool, given};
    for (size_t i = 0; i < COUNT_OF(mappings); i++) {
        const mapping *each = &mappings[i];
        const char *value = stored_value(&self, "", each->property);
        if (value != NULL && (each->stored == NULL || strcmp(value, each->stored) == 0) &&
            !set(&self, each->id, each->given != NULL ? each->given : value, err))
            return false;
    }
    const char *automatic = stored_value(&self, "", "codegen.auto.compile.dir");
    if (automatic == NULL || strcmp(automatic, "true") == 0)
        given->values[OPTION_BINDIR] = NULL;
    /* The job's tables expect Sqoop's types, under whichever name Ladle is called. */
    return set(&self, OPTION_TYPES, "sqoop", err) && read_delimiters(&self, false, err) &&
           read_delimiters(&self, true, err) &&
           read_pairs(&self, "map.column.java.", OPTION_MAP_COLUMN_JAVA, err) &&
           read_pairs(&self, "map.column.hive.", OPTION_MAP_COLUMN_HIVE, err) &&
           (!option_given(given, OPTION_CONNECT) ||
            read_pairs(&self, "db.connect.params.", OPTION_CONNECT, err)) &&
           read_arguments(&self, err) &&
           read_configuration(json_object_get(job, "config"), given, err);
}
