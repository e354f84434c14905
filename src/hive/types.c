#include "hive/types.h"

#include <ctype.h>
#include <stdio.h>

#define DECIMAL_DIGITS 38

static const struct {
    const char *name;
    field values;
} plain_types[] = {
    {"boolean", {.type = TYPE_BOOL, .jdbc = JDBC_BIT}},
    {"tinyint", {.type = TYPE_INT32, .bits = 8, .jdbc = JDBC_TINYINT}},
    {"smallint", {.type = TYPE_INT32, .bits = 16, .jdbc = JDBC_SMALLINT}},
    {"int", {.type = TYPE_INT32, .jdbc = JDBC_INTEGER}},
    {"integer", {.type = TYPE_INT32, .jdbc = JDBC_INTEGER}},
    {"bigint", {.type = TYPE_INT64, .jdbc = JDBC_BIGINT}},
    {"float", {.type = TYPE_FLOAT, .jdbc = JDBC_REAL}},
    {"double", {.type = TYPE_DOUBLE, .jdbc = JDBC_DOUBLE}},
    {"double precision", {.type = TYPE_DOUBLE, .jdbc = JDBC_DOUBLE}},
    {"date", {.type = TYPE_DATE, .jdbc = JDBC_DATE}},
    {"timestamp", {.type = TYPE_TIMESTAMP, .scale = 6, .jdbc = JDBC_TIMESTAMP}},
    {"string", {.type = TYPE_STRING, .jdbc = JDBC_VARCHAR}},
    {"binary", {.type = TYPE_BINARY, .jdbc = JDBC_VARBINARY}},
};

/* Reads "", "(n)" or "(n, m)"; returns how many numbers there were, or -1. */
static int parse_arguments(const char *at, int numbers[2])
{
    int count = 0;
    for (char separator = '('; count < 2 && *at == separator; separator = ',') {
        at += 1 + strspn(at + 1, " ");
        size_t digits = strspn(at, "0123456789");
        if (digits == 0 || digits > 5)
            return -1;
        for (numbers[count] = 0; digits > 0; digits--)
            numbers[count] = numbers[count] * 10 + (*at++ - '0');
        at += strspn(at, " ");
        count++;
    }
    return strcmp(at, count > 0 ? ")" : "") == 0 ? count : -1;
}

bool hive_type_parse(const char *text, hive_type *parsed)
{
    const char *open = strchrnul(text, '(');
    slice name = slice_trim(slice_between(text, open));
    int numbers[2] = {10, 0}, count = parse_arguments(open, numbers);
    *parsed = (hive_type){.values = {.type = TYPE_STRING, .jdbc = JDBC_VARCHAR}};
    if (slice_is_word(name, "decimal") || slice_is_word(name, "numeric")) {
        if (count < 0 || numbers[0] < 1 || numbers[0] > DECIMAL_DIGITS || numbers[1] > numbers[0])
            return false;
        field_set_decimal(&parsed->values, numbers[0], numbers[1]);
        parsed->values.jdbc = JDBC_DECIMAL;
        return true;
    }
    if (slice_is_word(name, "varchar") || slice_is_word(name, "char")) {
        parsed->max_characters = (size_t)numbers[0];
        return count == 1 && numbers[0] >= 1 &&
               numbers[0] <= (slice_is_word(name, "char") ? UINT8_MAX : UINT16_MAX);
    }
    for (size_t i = 0; count == 0 && i < COUNT_OF(plain_types); i++) {
        if (slice_is_word(name, plain_types[i].name)) {
            parsed->values = plain_types[i].values;
            return true;
        }
    }
    return false;
}

static type_label label_of(const field *values)
{
    type_label label = {"string"};
    if (values->type == TYPE_DECIMAL64 || values->type == TYPE_DECIMAL128) {
        (void)snprintf(label.text, sizeof label.text, "decimal(%d,%d)", values->precision,
                       values->scale);
        return label;
    }
    for (size_t i = 0; i < COUNT_OF(plain_types); i++) {
        if (plain_types[i].values.type == values->type &&
            plain_types[i].values.bits == values->bits) {
            (void)snprintf(label.text, sizeof label.text, "%s", plain_types[i].name);
            break;
        }
    }
    return label;
}

type_label hive_type_label(const char *text, const hive_type *type)
{
    type_label label = label_of(&type->values);
    if (type->max_characters > 0)
        (void)snprintf(label.text, sizeof label.text, "%s(%zu)",
                       tolower((unsigned char)text[0]) == 'c' ? "char" : "varchar",
                       type->max_characters);
    return label;
}

type_label hive_type_for(const field *source, hive_type_set set)
{
    field stored = *source;
    if (stored.type == TYPE_INSTANT)
        stored.type = TYPE_TIMESTAMP;
    if (stored.type == TYPE_UINT64)
        field_set_decimal(&stored, 20, 0);
    if (set == HIVE_TYPES_NATIVE)
        return label_of(&stored);
    if (stored.bits != 8 || set != HIVE_TYPES_SQOOP_TEXT)
        stored.bits = 0;
    if (stored.type == TYPE_FLOAT && set == HIVE_TYPES_SQOOP_TEXT)
        stored.type = TYPE_DOUBLE;
    if (type_is_temporal(stored.type))
        stored.type = set == HIVE_TYPES_SQOOP_PARQUET ? TYPE_INT64 : TYPE_STRING;
    if (type_is_decimal(source->type) && set == HIVE_TYPES_SQOOP_PARQUET)
        stored.type = TYPE_STRING;
    return label_of(&stored);
}
