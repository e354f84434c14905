#include "transfer/export/export.h"

#include "tools/tool.h"

static bool check(const run *this_run, error *err)
{
    const options *given = this_run->options;
    return export_check(this_run, err) && (option_given(given, OPTION_HCATALOG_TABLE) ||
                                           options_require(given, OPTION_EXPORT_DIR, err));
}

static bool perform(const run *this_run, error *err)
{
    dataset files;
    export_source source = {0};
    bool done =
        export_find_files(this_run, &files, &source, err) && export_rows(this_run, &source, err);
    dataset_free(&files);
    return done;
}

const tool export_tool = {
    .name = "export",
    .summary = "Load files into a table, all or nothing",
    .example = "--connect jdbc:mysql://db/shop --username etl -P --table totals "
               "--export-dir /data/totals\n"
               "--connect jdbc:sqlite:shop.db --table orders --export-dir out/orders "
               "--update-key id --update-mode allowinsert",
    .audience = FOR_EXPORT,
    .unlisted = "relaxed-isolation class-name package-name outdir bindir",
    .check = check,
    .perform = perform,
};
