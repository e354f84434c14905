/* Procedures and functions, from the catalog. */
#include "db/mysql/load/load.h"

enum { PLACE, ROUTINE, KIND };
enum { MODE, NAME, TYPE, DECLARED, PRECISION, SCALE };

/* A TIMESTAMP parameter is on the session's clock. What is not listed is a string. */
static const field known_types[] = {
    {.name = "tinyint", .type = TYPE_INT32},      {.name = "smallint", .type = TYPE_INT32},
    {.name = "mediumint", .type = TYPE_INT32},    {.name = "year", .type = TYPE_INT32},
    {.name = "int", .type = TYPE_INT64},          {.name = "bigint", .type = TYPE_INT64},
    {.name = "bit", .type = TYPE_UINT64},         {.name = "decimal", .type = TYPE_NUMERIC},
    {.name = "float", .type = TYPE_FLOAT},        {.name = "double", .type = TYPE_DOUBLE},
    {.name = "date", .type = TYPE_DATE},          {.name = "time", .type = TYPE_TIME},
    {.name = "datetime", .type = TYPE_TIMESTAMP}, {.name = "timestamp", .type = TYPE_TIMESTAMP},
};

static field describe_parameter(const my_connection *self, const db_rows *found, size_t row)
{
    const char *type = db_cell(found, row, TYPE), *declared = db_cell(found, row, DECLARED);
    bool bytes = text_ends_with(type, "binary") || text_ends_with(type, "blob");
    field described = {.type = bytes ? TYPE_BINARY : TYPE_STRING};
    for (size_t i = 0; i < COUNT_OF(known_types); i++) {
        if (strcmp(known_types[i].name, type) == 0)
            described = known_types[i];
    }
    described.name = db_cell(found, row, NAME);
    described.scale = (int)db_cell_integer(found, row, SCALE, 0);
    if (described.type == TYPE_NUMERIC)
        field_set_decimal(&described, (int)db_cell_integer(found, row, PRECISION, 0),
                          described.scale);
    my_size_float(&described, declared);
    if (described.type == TYPE_INT64 && strstr(declared, "unsigned") != NULL)
        described.type = TYPE_UINT64;
    if (strcmp(declared, "bit(1)") == 0 ||
        (text_starts_with(declared, "tinyint(1)") && self->settings.tinyint_is_bool))
        described.type = TYPE_BOOL;
    return described;
}

static bool find_routine(db_connection *db, const char *name, db_rows *found, error *err)
{
    if (!db_query(
            db, found, err,
            "SELECT ROUTINE_SCHEMA, ROUTINE_NAME, ROUTINE_TYPE FROM INFORMATION_SCHEMA.ROUTINES "
            "WHERE (ROUTINE_SCHEMA = DATABASE() AND ROUTINE_NAME = %T) OR "
            "CONCAT(ROUTINE_SCHEMA, '.', ROUTINE_NAME) = %T ORDER BY ROUTINE_TYPE = 'FUNCTION'",
            name, name))
        return false;
    return found->length > 0 ||
           error_set_kind(err, ERROR_NOT_FOUND,
                          "%s has no procedure or function %s that this user may call",
                          db->login->label, name);
}

static bool build_call(db_connection *db, const db_rows *routine, const db_rows *arguments,
                       schema *parameters, row_statement *call, error *err)
{
    bool function = strcmp(db_cell(routine, 0, KIND), "FUNCTION") == 0;
    db_format(db, &call->sql, "%s %N.%N(", function ? "SELECT" : "CALL", db_cell(routine, 0, PLACE),
              db_cell(routine, 0, ROUTINE));
    for (size_t i = 0; i < arguments->length; i++) {
        const char *mode = db_cell(arguments, i, MODE);
        field each = describe_parameter((my_connection *)db, arguments, i);
        buffer_append_text(&call->sql, i > 0 ? ", " : "");
        if (strcmp(mode, "INOUT") == 0) {
            error_set(err, "parameter %s is INOUT, and Ladle passes only values", each.name);
            return error_hint(err, "call a procedure that wraps this one and takes it as IN");
        }
        if (strcmp(mode, "OUT") == 0) {
            buffer_append_text(&call->sql, "@ladle_result");
            continue;
        }
        row_statement_mark(call, parameters->count);
        if (!schema_add(parameters, &each, err))
            return false;
    }
    buffer_append_text(&call->sql, function ? ") INTO @ladle_result" : ")");
    return true;
}

bool my_describe_call(db_connection *db, const char *name, schema *parameters, load_traits *traits,
                      row_statement *call, error *err)
{
    db_rows routine = {0}, arguments = {0};
    bool done =
        find_routine(db, name, &routine, err) &&
        db_query(
            db, &arguments, err,
            "SELECT COALESCE(PARAMETER_MODE, 'IN'), PARAMETER_NAME, DATA_TYPE, DTD_IDENTIFIER, "
            "NUMERIC_PRECISION, COALESCE(NUMERIC_SCALE, DATETIME_PRECISION) "
            "FROM INFORMATION_SCHEMA.PARAMETERS WHERE SPECIFIC_SCHEMA = %T AND SPECIFIC_NAME = %T "
            "AND ROUTINE_TYPE = %T AND ORDINAL_POSITION > 0 ORDER BY ORDINAL_POSITION",
            db_cell(&routine, 0, PLACE), db_cell(&routine, 0, ROUTINE),
            db_cell(&routine, 0, KIND)) &&
        build_call(db, &routine, &arguments, parameters, call, err);
    traits->floats_are_rounded = true;
    for (size_t i = 0; done && i < arguments.length; i++)
        done = my_limit_column(traits, db_cell(&arguments, i, NAME),
                               db_cell(&arguments, i, DECLARED), err);
    db_rows_free(&arguments);
    db_rows_free(&routine);
    return done;
}
