/* Targets that are never emptied. */
#pragma once

#include "fs/fs.h"

/* Refuses a root, a home folder, the working folder and any folder above them. */
bool guard_replacing(const location *target, error *err);
