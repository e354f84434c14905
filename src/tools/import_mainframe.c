/* A tool of Sqoop's that Ladle refuses by name. */
#include "tools/tool.h"

static bool refuse(const run *this_run, error *err)
{
    (void)this_run;
    (void)error_set(err, "Ladle does not have the tool import-mainframe");
    return error_hint(err, "fetch the datasets with an FTP client, and put them in place with "
                           "hdfs dfs -put; a Db2 table can be imported with jdbc:db2:");
}

const tool import_mainframe_tool = {
    .name = "import-mainframe",
    .summary = "Not in Ladle: fetch mainframe datasets with an FTP client",
    .example = "",
    .audience = FOR_OTHER,
    .words = "",
    .takes_line = true,
    .check = refuse,
    .perform = refuse,
};
