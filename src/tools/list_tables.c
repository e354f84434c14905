#include "tools/support/listing.h"
#include "tools/tool.h"
#include "transfer/settings/settings.h"

static bool find_tables(db_connection *db, text_list *names, arena *memory, error *err)
{
    return db->driver->list_tables(db, names, memory, err);
}

static bool list_tables(const run *this_run, error *err)
{
    return listing_print(this_run, find_tables, err);
}

const tool list_tables_tool = {
    .name = "list-tables",
    .summary = "Print the names of a database's tables",
    .example = "--connect jdbc:postgresql://localhost/shop --username etl -P -- --schema sales",
    .audience = FOR_LIST,
    .unlisted = "relaxed-isolation hadoop-mapred-home",
    .check = settings_check_login,
    .perform = list_tables,
};
