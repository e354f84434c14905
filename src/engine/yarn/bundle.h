/* The running program with all that it loads, as a tar archive that starts on any Linux of the same
 * processor: ./ladle is a script that hands libexec/ladle to the loader in lib/. */
#pragma once

#include "fs/fs.h"

bool bundle_write(output *out, error *err);

/* The URL of this build's archive in `folder`, to which it is uploaded unless it is there. */
const char *bundle_provide(const location *place, const char *folder, arena *memory, error *err);

/* In a program that runs from a bundle, points the libraries at the bundle's data through the
 * environment. Call it before any thread starts. */
void bundle_enter(void);
