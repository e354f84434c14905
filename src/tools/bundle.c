#include "engine/yarn/bundle.h"

#include <unistd.h>

#include "tools/tool.h"

static bool perform(const run *this_run, error *err)
{
    if (!isatty(STDOUT_FILENO))
        return bundle_write(this_run->results, err);
    (void)error_set(err, "a bundle is a tar archive, and standard output is a terminal");
    return error_hint(err, "ladle bundle > ladle.tar");
}

const tool bundle_tool = {
    .name = "bundle",
    .summary = "Write this program as a tar archive that runs on any Linux",
    .example = "> ladle.tar",
    .audience = FOR_OTHER,
    .unlisted = "*",
    .perform = perform,
};
