#include "format/parquet/footer.h"

#include "format/foreign_time.h"

#define TAIL_LENGTH (4 + PARQUET_MAGIC_LENGTH)
#define FOOTER_MAX_BYTES ((size_t)1 << 30)
#define BAD_FOOTER "its footer cannot be read"

/* What the footer tells of the writer's clock and calendar. */
typedef struct {
    bool by_java, by_ladle, from_avro, says_instants, julian_dates, julian_times, julian_int96,
        old_zones;
    slice zone;
} customs;

static bool starts_with(slice text, const char *prefix)
{
    return text.length >= strlen(prefix) && memcmp(text.data, prefix, strlen(prefix)) == 0;
}

static void get_property(thrift_reader *from, customs *habits)
{
    slice key = slice_of(""), value = key;
    for (thrift_fields each = thrift_get_struct(from); thrift_next_field(from, &each);) {
        if (each.id == 1 || each.id == 2)
            *(each.id == 1 ? &key : &value) = thrift_get_bytes(from);
    }
    bool version = slice_is_word(key, "org.apache.spark.version");
    bool legacy = slice_is_word(key, "org.apache.spark.legacyDateTime") ||
                  (version && starts_with(value, "2."));
    habits->julian_times |= legacy;
    habits->julian_dates |=
        legacy || (slice_is_word(key, HIVE_PROLEPTIC_KEY) && slice_is_word(value, "false"));
    habits->julian_int96 |= slice_is_word(key, "org.apache.spark.legacyINT96") ||
                            (version && (starts_with(value, "2.") || starts_with(value, "3.0.")));
    habits->from_avro |=
        slice_is_word(key, "parquet.avro.schema") || slice_is_word(key, "avro.schema");
    habits->says_instants |= slice_is_word(key, PARQUET_INSTANTS_KEY);
    habits->old_zones |= slice_is_word(key, HIVE_OLD_ZONES_KEY) && slice_is_word(value, "true");
    if (slice_is_word(key, HIVE_ZONE_KEY))
        habits->zone = value;
}

/* INT96 does not say what it counts. Spark stores instants, and so does Hive, whose later versions
 * name the zone that leads back to the clock. Impala and Arrow store the clock. */
static bool interpret_int96(footer *file, const customs *habits, file_column *changed, error *err)
{
    /* Hive's key on the calendar is about DATE alone. */
    changed->julian = habits->julian_int96 || (habits->by_java && habits->zone.length > 0);
    if (habits->zone.length == 0 && (habits->by_java || habits->says_instants)) {
        changed->layout.meaning = MEANING_INSTANT;
        changed->described.type = TYPE_INSTANT;
    }
    if (habits->zone.length == 0 || slice_is_word(habits->zone, "UTC"))
        return true;
    if (file->zone == NULL && !foreign_zone_open(habits->zone, habits->old_zones, &file->zone, err))
        return false;
    changed->zone = file->zone;
    return true;
}

static bool apply_customs(footer *file, const customs *habits, error *err)
{
    for (file_column *each = file->columns; each < file->columns + file->column_count; each++) {
        value_type type = each->described.type;
        each->julian = (type == TYPE_DATE && habits->julian_dates) ||
                       (type == TYPE_INSTANT && habits->julian_times);
        if (each->layout.physical == PHYSICAL_INT96 && !interpret_int96(file, habits, each, err))
            return false;
        each->described.jdbc = type_usual_jdbc(each->described.type);
        if (each->unreadable == NULL)
            layout_remember(&each->described, each->layout);
    }
    return true;
}

static bool add_column(footer *file, const schema_element *element, error *err)
{
    if (file->column_count == SCHEMA_MAX_COLUMNS)
        return error_set(err, "there are more than %d columns", SCHEMA_MAX_COLUMNS);
    file_column *added = &file->columns[file->column_count++];
    *added = (file_column){element->described, element->layout, .leaf = file->leaf_count};
    if (!element->is_leaf || element->is_repeated)
        added->unreadable = "is nested (a list, map or struct), and Ladle reads only flat columns";
    else if (!element->is_readable)
        added->unreadable = "has a Parquet type that Ladle does not read";
    if (added->unreadable != NULL) {
        added->described = (field){.type = TYPE_BINARY, .origin = ORIGIN_UNREADABLE};
        added->layout = (parquet_layout){0};
    }
    added->described.name = arena_copy(&file->memory, element->name, err);
    return added->described.name != NULL;
}

/* The tree comes depth first, each node with the number of its children. */
static bool get_schema(thrift_reader *from, footer *file, error *err)
{
    thrift_items nodes = thrift_get_list(from);
    size_t most = nodes.count < SCHEMA_MAX_COLUMNS ? nodes.count : SCHEMA_MAX_COLUMNS;
    if (file->columns != NULL || !thrift_next_item(from, &nodes))
        return error_damaged(err, BAD_FOOTER);
    if ((file->columns = arena_array(&file->memory, most, sizeof *file->columns, err)) == NULL)
        return false;
    int64_t top_count = layout_get_element(from).children, below = 0;
    while (thrift_next_item(from, &nodes)) {
        schema_element element = layout_get_element(from);
        if (below > 0)
            below--;
        else if (!add_column(file, &element, err))
            return false;
        below += element.children;
        file->leaf_count += element.is_leaf;
    }
    if (below != 0 || top_count != (int64_t)file->column_count)
        thrift_reject(from);
    return true;
}

static bool get_groups(thrift_reader *from, footer *file, error *err)
{
    buffer groups = {0}; /* grows with what is there, not with what the list claims */
    file->rows = 0;
    for (thrift_items list = thrift_get_list(from); thrift_next_item(from, &list);) {
        row_group group = {0};
        for (thrift_fields each = thrift_get_struct(from); thrift_next_field(from, &each);) {
            if (each.id == 1)
                group.chunks = thrift_get_raw(from);
            else if (each.id == 3)
                group.rows = (uint64_t)thrift_get_integer(from);
        }
        if (group.rows > INT64_MAX - file->rows)
            thrift_reject(from);
        file->rows += group.rows;
        if (group.rows > 0)
            buffer_append(&groups, &group, sizeof group);
    }
    file->group_count = groups.length / sizeof(row_group);
    file->groups = arena_array(&file->memory, file->group_count + 1, sizeof(row_group), err);
    bool done = file->groups != NULL && buffer_check(&groups, err);
    if (done && groups.length > 0)
        memcpy(file->groups, groups.data, groups.length);
    buffer_free(&groups);
    return done;
}

static bool parse(footer *file, error *err)
{
    thrift_reader reading = thrift_reader_over(buffer_slice(&file->bytes), THRIFT_COMPACT);
    thrift_reader *from = &reading;
    customs habits = {.zone = slice_of("")};
    int64_t rows = 0;
    for (thrift_fields each = thrift_get_struct(from); thrift_next_field(from, &each);) {
        if ((each.id == 2 && !get_schema(from, file, err)) ||
            (each.id == 4 && !get_groups(from, file, err)))
            return false;
        if (each.id == 3) {
            rows = thrift_get_integer(from);
        } else if (each.id == 5) {
            for (thrift_items list = thrift_get_list(from); thrift_next_item(from, &list);)
                get_property(from, &habits);
        } else if (each.id == 6) {
            slice creator = thrift_get_bytes(from);
            habits.by_java = starts_with(creator, "parquet-mr");
            habits.by_ladle = starts_with(creator, "ladle");
        }
    }
    if (thrift_failed(from) || file->columns == NULL || file->groups == NULL)
        return error_damaged(err, BAD_FOOTER);
    if (rows != 0 && (uint64_t)rows != file->rows) /* some writers leave the total at zero */
        return error_damaged(err, "its row groups do not add up to its number of rows");
    file->like_sqoop = habits.by_ladle || habits.from_avro;
    return apply_customs(file, &habits, err);
}

bool footer_read(input *in, footer *read, error *err)
{
    uint64_t size = in->size;
    if (size == INPUT_SIZE_UNKNOWN)
        return error_set(err, "a Parquet file cannot be read from a stream");
    if (size >= PARQUET_MAGIC_LENGTH + TAIL_LENGTH &&
        !input_read_at(in, size - TAIL_LENGTH, TAIL_LENGTH, &read->bytes, err))
        return false;
    cursor tail = cursor_over(buffer_slice(&read->bytes));
    uint32_t length = cursor_le32(&tail);
    slice magic = cursor_take(&tail, PARQUET_MAGIC_LENGTH);
    if (slice_equal(magic, slice_of("PARE")))
        return error_set(err, "the Parquet file is encrypted, and Ladle has no keys for it");
    if (!slice_equal(magic, slice_of(PARQUET_MAGIC))) {
        error_damaged(err, "it does not end in a footer");
        return error_hint(err, "it may be cut short, or still being written");
    }
    if (length > size - PARQUET_MAGIC_LENGTH - TAIL_LENGTH)
        return error_damaged(err, BAD_FOOTER);
    if (length > FOOTER_MAX_BYTES)
        return error_damaged(err, "its footer is larger than 1 GiB");
    read->bytes.length = 0;
    return input_read_at(in, size - TAIL_LENGTH - length, length, &read->bytes, err) &&
           parse(read, err);
}

static void get_chunk_details(thrift_reader *from, chunk_place *place)
{
    uint64_t dictionary_start = 0;
    for (thrift_fields each = thrift_get_struct(from); thrift_next_field(from, &each);) {
        if (each.id == 1)
            place->physical = thrift_get_integer(from);
        else if (each.id == 4)
            place->compression = thrift_get_integer(from);
        else if (each.id == 7)
            place->length = (uint64_t)thrift_get_integer(from);
        else if (each.id == 9)
            place->start = (uint64_t)thrift_get_integer(from);
        else if (each.id == 11)
            dictionary_start = (uint64_t)thrift_get_integer(from);
    }
    if (dictionary_start > 0 && dictionary_start < place->start) /* zero stands for none */
        place->start = dictionary_start;
}

bool footer_chunks(const footer *file, const row_group *group, chunk_place *places, error *err)
{
    thrift_reader reading = thrift_reader_over(group->chunks, THRIFT_COMPACT), *from = &reading;
    from->type = THRIFT_LIST;
    thrift_items list = thrift_get_list(from);
    if (list.count != file->leaf_count)
        thrift_reject(from);
    for (chunk_place *place = places; thrift_next_item(from, &list); place++) {
        *place = (chunk_place){.physical = -1};
        for (thrift_fields each = thrift_get_struct(from); thrift_next_field(from, &each);) {
            if (each.id == 1)
                place->is_elsewhere = thrift_get_bytes(from).length > 0;
            else if (each.id == 3)
                get_chunk_details(from, place);
            place->is_encrypted |= each.id == 8;
        }
    }
    return !thrift_failed(from) || error_damaged(err, BAD_FOOTER);
}

void footer_free(footer *file)
{
    named_zone_free(file->zone);
    buffer_free(&file->bytes);
    arena_free(&file->memory);
}
