#include "tools/tool.h"
#include "transfer/hive/target.h"
#include "transfer/settings/settings.h"

static bool check(const run *this_run, error *err)
{
    return options_require(this_run->options, OPTION_TABLE, err) &&
           options_set(this_run->options, OPTION_HIVE_IMPORT, "true", err) &&
           hive_check_options(this_run, err) && settings_check_login(this_run, err);
}

static bool create(const run *this_run, const selection *rows, error *err)
{
    hive_target target;
    bool ok = hive_target_open(this_run, rows, &rows->columns, &target, err) &&
              (!target.is_new || hive_target_create(&target, err));
    if (ok)
        log_info(this_run->job, "Hive table %s %s", target.request.label,
                 target.is_new ? "is created" : "exists already, and stays as it is");
    hive_target_free(&target);
    return ok;
}

static bool perform(const run *this_run, error *err)
{
    db_login login = {0};
    db_connection *db = NULL;
    selection rows = {0};
    bool ok =
        settings_connect(this_run, DB_READ_ONLY, &login, &db, err) &&
        selection_open(this_run, db, option_text(this_run->options, OPTION_TABLE), &rows, err) &&
        create(this_run, &rows, err);
    selection_free(&rows);
    db_close(db);
    db_login_free(&login);
    return ok;
}

const tool create_hive_table_tool = {
    .name = "create-hive-table",
    .summary = "Make an empty Hive table like a database's",
    .example = "--connect jdbc:mysql://db/shop --table orders --hive-table sales.orders",
    .audience = FOR_CREATE_HIVE_TABLE,
    .unlisted = "hive-import hive-overwrite hive-*delims* input-* class-name relaxed-isolation "
                "hadoop-mapred-home",
    .check = check,
    .perform = perform,
};
