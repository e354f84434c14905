#include "tools/tool.h"
#include "transfer/merge/record.h"
#include "transfer/settings/settings.h"

static bool check_codegen(const run *this_run, error *err)
{
    const options *given = this_run->options;
    const format *kind;
    format_options chosen;
    return options_exclude(given, OPTION_TABLE, OPTION_QUERY, err) &&
           (option_given(given, OPTION_QUERY) || options_require(given, OPTION_TABLE, err)) &&
           settings_check_login(this_run, err) && settings_format(this_run, &kind, &chosen, err) &&
           settings_input_layout(this_run, &chosen.text, err);
}

static bool perform_codegen(const run *this_run, error *err)
{
    const options *given = this_run->options;
    if (option_given(given, OPTION_HIVE_IMPORT) || option_given(given, OPTION_HCATALOG_TABLE))
        log_warning(this_run->job,
                    "codegen creates no Hive table and no script: see create-hive-table");
    db_login login = {0};
    db_connection *db = NULL;
    selection rows = {0};
    bool done = settings_connect(this_run, DB_READ_ONLY, &login, &db, err) &&
                selection_open(this_run, db, option_text(given, OPTION_TABLE), &rows, err) &&
                record_save(this_run, &rows, err);
    selection_free(&rows);
    db_close(db);
    db_login_free(&login);
    return done;
}

const tool codegen_tool = {
    .name = "codegen",
    .summary = "Describe a table's records for merge, in place of a jar",
    .example = "--connect jdbc:mysql://db/shop --table orders --class-name Order --bindir gen",
    .audience = FOR_CODEGEN,
    .unlisted = "*hive* hs2-* *hcatalog* external-table-dir relaxed-isolation hadoop-mapred-home",
    .check = check_codegen,
    .perform = perform_codegen,
};
