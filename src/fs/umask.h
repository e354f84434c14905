/* Hadoop's fs.permissions.umask-mode. */
#pragma once

#include "base/config.h"

/* Octal, or as in u=rwx,g=rx,o= with the permissions that stay. */
bool umask_parse(const char *text, unsigned *umask, error *err);

/* Leaves *umask alone if the property is not set. Takes NULL for no properties. */
bool umask_read(const config *properties, unsigned *umask, error *err);
