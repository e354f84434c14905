/* Reads Hadoop's XML configuration files. For config.c. */
#pragma once

#include "base/error.h"

/* `value` is NULL for a property that has none. */
typedef bool (*property_handler)(void *owner, const char *name, const char *value, bool is_final,
                                 error *err);

/* Hands over each property in order, those of included files in their place. Only a missing
 * `path` itself is ERROR_NOT_FOUND. */
bool config_xml_read(const char *path, property_handler handler, void *owner, error *err);
