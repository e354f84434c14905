#include "tools/tool.h"
#include "transfer/import/import.h"
#include "transfer/settings/settings.h"

static bool check(const run *this_run, error *err)
{
    static const option_id for_one_table[] = {OPTION_HIVE_TABLE, OPTION_HCATALOG_TABLE,
                                              OPTION_CLASS_NAME, OPTION_EXTERNAL_TABLE_DIR,
                                              OPTION_MAP_COLUMN_JAVA};
    for (size_t i = 0; i < COUNT_OF(for_one_table); i++) {
        if (option_given(this_run->options, for_one_table[i]))
            return error_set(err, "--%s is for one table, not for all",
                             option_describe(for_one_table[i])->name);
    }
    return settings_check_login(this_run, err) && import_check_options(this_run, err);
}

const tool import_all_tables_tool = {
    .name = "import-all-tables",
    .summary = "Copy each table of a database into a folder of its own",
    .example = "--connect jdbc:postgresql://localhost/shop --username etl -P \\\n"
               "      --exclude-tables audit --as-parquetfile --warehouse-dir out",
    .audience = FOR_IMPORT_ALL,
    .check = check,
    .perform = import_all,
};
