#include "tools/tool.h"
#include "transfer/import/import.h"
#include "transfer/settings/settings.h"

#define FOR_ONE_TABLE "hive-table hcatalog-table class-name external-table-dir map-column-java"

static bool check(const run *this_run, error *err)
{
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const char *name = option_describe(id)->name;
        if (option_given(this_run->options, id) && names_include(FOR_ONE_TABLE, name))
            return error_set(err, "--%s is for one table, not for all", name);
    }
    return settings_check_login(this_run, err) && import_check_options(this_run, err);
}

const tool import_all_tables_tool = {
    .name = "import-all-tables",
    .summary = "Copy each table of a database into a folder of its own",
    .example = "--connect jdbc:postgresql://localhost/shop --username etl -P "
               "--exclude-tables audit --as-parquetfile --warehouse-dir out",
    .audience = FOR_IMPORT_ALL,
    .unlisted = FOR_ONE_TABLE " *hcatalog* input-* hadoop-mapred-home mapreduce-job-name",
    .check = check,
    .perform = import_all,
};
