/* A saved job's options, as the JSON that the store keeps. */
#pragma once

#include "options/options.h"

/* NULL after a failure. */
const char *job_definition_write(const options *given, arena *memory, error *err);

/* Adds the saved options to `given`, whose own win. */
bool job_definition_read(const char *definition, options *given, error *err);
