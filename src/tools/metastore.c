/* A tool of Sqoop's that Ladle refuses by name. */
#include "tools/tool.h"

static bool refuse(const run *this_run, error *err)
{
    (void)this_run;
    (void)error_set(err, "Ladle does not have the metastore server");
    return error_hint(err, "share saved jobs in MySQL or PostgreSQL with job --meta-connect, and "
                           "move the old ones there with job --import-sqoop");
}

const tool metastore_tool = {
    .name = "metastore",
    .summary = "Not in Ladle: share saved jobs with job --meta-connect",
    .example = "",
    .audience = FOR_OTHER,
    .words = "",
    .takes_line = true,
    .check = refuse,
    .perform = refuse,
};
