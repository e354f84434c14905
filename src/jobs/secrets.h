/* Keeping passwords out of saved jobs. */
#pragma once

#include "base/context.h"
#include "options/options.h"

/* Takes the secrets out of the options, and warns of each unless `job` is NULL. A database's
 * password becomes -P, as in Sqoop. */
bool job_secrets_remove(options *given, const context *job, error *err);
