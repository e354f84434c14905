/* Reading the files of Sqoop's HSQLDB metastore. */
#pragma once

#include <jansson.h>

#include "base/error.h"

/* From NAME.script, and the later changes in NAME.log if that lies beside it. Gives an object of
 * jobs; each is an object of classes of properties, such as "SqoopOptions"; each of those an object
 * of strings. NULL after a failure. */
json_t *sqoop_metastore_read(const char *script, error *err);
