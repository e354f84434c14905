#include "tools/support/listing.h"
#include "tools/tool.h"
#include "transfer/settings/settings.h"

static bool find_databases(db_connection *db, text_list *names, arena *memory, error *err)
{
    if (db->dialect->list_databases == NULL)
        return error_set(err, "Ladle does not know how to list this server's databases");
    db_rows found = {0};
    bool done = db_query(db, &found, err, "%s", db->dialect->list_databases) &&
                db_rows_to_list(&found, names, memory, err);
    db_rows_free(&found);
    return done;
}

static bool list_databases(const run *this_run, error *err)
{
    return listing_print(this_run, find_databases, err);
}

const tool list_databases_tool = {
    .name = "list-databases",
    .summary = "Print the names of a server's databases",
    .example = "--connect jdbc:mysql://localhost/ --username etl -P",
    .audience = FOR_LIST,
    .unlisted = "relaxed-isolation hadoop-mapred-home",
    .check = settings_check_login,
    .perform = list_databases,
};
