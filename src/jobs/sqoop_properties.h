/* Options under the names that Sqoop's saved jobs have for them. */
#pragma once

#include <jansson.h>

#include "options/options.h"

/* Appends a line "name = value" for each. Options that Sqoop lacks are named ladle.OPTION. */
void sqoop_properties_list(const options *given, buffer *lines);

/* Sets a tool's options from a job's properties, as sqoop_metastore_read gives them. */
bool sqoop_properties_read(json_t *job, option_audience tool, options *given, error *err);
