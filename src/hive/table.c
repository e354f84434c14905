#include "hive/table.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/array.h"
#include "batch/letters.h"
#include "batch/utf8.h"

#define ACCURATE "COLUMN_STATS_ACCURATE"
#define BASIC_STATS "\"BASIC_STATS\":\"true\""

static size_t parameter_index(const hive_parameters *parameters, const char *name)
{
    size_t index = 0;
    while (index < parameters->names.count && strcmp(parameters->names.items[index], name) != 0)
        index++;
    return index;
}

const char *hive_parameter(const hive_parameters *parameters, const char *name)
{
    size_t index = parameter_index(parameters, name);
    return index < parameters->values.count ? parameters->values.items[index] : NULL;
}

bool hive_parameter_is_true(const hive_parameters *parameters, const char *name)
{
    const char *value = hive_parameter(parameters, name);
    return value != NULL && strcasecmp(value, "true") == 0;
}

bool hive_parameter_set(hive_parameters *parameters, arena *memory, const char *name,
                        const char *value, error *err)
{
    hive_parameter_remove(parameters, name);
    return text_list_add(&parameters->names, memory, slice_of(name), err) &&
           text_list_add(&parameters->values, memory, slice_of(value), err);
}

bool hive_parameters_add(hive_parameters *parameters, arena *memory, const hive_parameters *added,
                         error *err)
{
    for (size_t i = 0; i < added->values.count; i++)
        if (!hive_parameter_set(parameters, memory, added->names.items[i], added->values.items[i],
                                err))
            return false;
    return true;
}

void hive_parameter_remove(hive_parameters *parameters, const char *name)
{
    size_t index = parameter_index(parameters, name);
    if (index >= parameters->values.count)
        return;
    parameters->names.items[index] = parameters->names.items[--parameters->names.count];
    parameters->values.items[index] = parameters->values.items[--parameters->values.count];
}

bool hive_columns_add(hive_columns *columns, arena *memory, hive_column added, error *err)
{
    hive_column *items = array_grow(memory, columns->items, columns->count, sizeof *items, err);
    if (items == NULL)
        return false;
    columns->items = items;
    columns->items[columns->count++] = added;
    return true;
}

size_t hive_columns_find(const hive_columns *columns, const char *name)
{
    for (size_t i = 0; i < columns->count; i++)
        if (letters_equal_but_for_case(columns->items[i].name, name))
            return i;
    return SIZE_MAX;
}

bool hive_columns_same(const hive_columns *a, const hive_columns *b)
{
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = letters_equal_but_for_case(a->items[i].name, b->items[i].name) &&
               strcasecmp(a->items[i].type, b->items[i].type) == 0;
    return same;
}

const char *hive_name(arena *memory, slice name, error *err)
{
    if (!utf8_is_valid(name)) {
        (void)error_set(err, "a name for Hive is not UTF-8");
        return NULL;
    }
    const char *at = arena_copy(memory, name, err);
    buffer lower = {0};
    while (at != NULL && *at != '\0')
        utf8_append(&lower, letter_lower(letter_take(&at)));
    return at != NULL ? arena_take(memory, &lower, err) : NULL;
}

static void append_escaped(buffer *name, slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        uint8_t byte = text.data[i];
        if (byte < ' ' || strchr("\"#%'*/:=?[\\]^{\x7f", byte) != NULL)
            buffer_format(name, "%%%02X", byte);
        else
            buffer_append_byte(name, byte);
    }
}

void hive_partition_append(buffer *name, const char *key, slice value)
{
    if (name->length > 0)
        buffer_append_byte(name, '/');
    append_escaped(name, slice_of(key));
    buffer_append_byte(name, '=');
    append_escaped(name, value);
}

bool hive_table_owns_files(const hive_table *table)
{
    return !hive_parameter_is_true(&table->whole.parameters, "EXTERNAL") ||
           hive_parameter_is_true(&table->whole.parameters, "external.table.purge");
}

static int64_t number(const hive_parameters *parameters, const char *name)
{
    const char *text = hive_parameter(parameters, name);
    if (text == NULL)
        return -1;
    char *end;
    int64_t value = strtoll(text, &end, 10);
    return end == text || *end != '\0' || value < 0 || value > INT64_MAX / 2 ? -1 : value;
}

int64_t hive_known_rows(const hive_parameters *parameters, uint64_t files, uint64_t bytes)
{
    const char *accurate = hive_parameter(parameters, ACCURATE);
    bool current = accurate != NULL && strstr(accurate, BASIC_STATS) != NULL &&
                   number(parameters, "numFiles") == (int64_t)files &&
                   number(parameters, "totalSize") == (int64_t)bytes;
    return current ? number(parameters, "numRows") : -1;
}

static bool set_number(hive_parameters *parameters, arena *memory, const char *name, uint64_t value,
                       error *err)
{
    const char *text = arena_format(memory, err, "%" PRIu64, value);
    return text != NULL && hive_parameter_set(parameters, memory, name, text, err);
}

bool hive_set_statistics(hive_parameters *parameters, arena *memory, const hive_statistics *known,
                         error *err)
{
    /* The metastore sets the time of the last change where there is none. */
    static const char *const stale[] = {
        ACCURATE,
        "numRows",
        "numFiles",
        "totalSize",
        "rawDataSize",
        "spark.sql.statistics.numRows",
        "transient_lastDdlTime",
        "spark.sql.statistics.totalSize",
    };
    for (size_t i = 0; i < COUNT_OF(stale); i++)
        hive_parameter_remove(parameters, stale[i]);
    if (known == NULL)
        return true;
    /* Unless it is given all three of these, Hive 4 counts for itself and distrusts the rows. */
    if (!set_number(parameters, memory, "numFiles", known->files, err) ||
        !set_number(parameters, memory, "totalSize", known->bytes, err) ||
        !set_number(parameters, memory, "numFilesErasureCoded", 0, err))
        return false;
    return known->rows < 0 ||
           (set_number(parameters, memory, "numRows", (uint64_t)known->rows, err) &&
            hive_parameter_set(parameters, memory, ACCURATE, "{" BASIC_STATS "}", err));
}
