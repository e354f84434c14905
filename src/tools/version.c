#include "tools/tool.h"

static bool version(const run *this_run, error *err)
{
    return run_print(this_run, err, "Ladle %s\nTakes the command line of Sqoop 1.4.7\n",
                     LADLE_VERSION);
}

const tool version_tool = {
    .name = "version",
    .summary = "Print the version",
    .example = "",
    .audience = FOR_OTHER,
    .unlisted = "*",
    .perform = version,
};
