#include "transfer/import/import.h"
#include "tools/tool.h"
#include "transfer/hooks.h"
#include "transfer/settings/settings.h"

static bool check(const run *this_run, error *err)
{
    const options *given = this_run->options;
    if (!options_require(given, OPTION_CONNECT, err) ||
        !options_exclude(given, OPTION_TABLE, OPTION_QUERY, err))
        return false;
    if (!option_given(given, OPTION_TABLE) && !option_given(given, OPTION_QUERY))
        return error_set(err, "--table or --query must say what to import");
    bool has_target = option_given(given, OPTION_HIVE_IMPORT) ||
                      option_given(given, OPTION_HCATALOG_TABLE) ||
                      (this_run->hooks != NULL && this_run->hooks->open_destination != NULL);
    return (has_target || options_need(given, OPTION_QUERY, OPTION_TARGET_DIR, err)) &&
           settings_check_login(this_run, err) && import_check_options(this_run, err);
}

const tool import_tool = {
    .name = "import",
    .summary = "Copy a table or a query's rows into files",
    .example = "--connect jdbc:mysql://localhost/shop --username etl -P --table orders "
               "--as-parquetfile --target-dir out/orders\n"
               "--connect jdbc:sqlite:shop.db --target-dir out/paid --split-by id "
               "--query 'select id, total from orders where paid and $CONDITIONS'",
    .unlisted = "input-*",
    .audience = FOR_IMPORT,
    .check = check,
    .perform = import_one,
};
