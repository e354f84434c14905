/* Secrets in Hadoop's credential stores. */
#pragma once

#include "base/buffer.h"
#include "base/context.h"

/* Appends the secret of that name from the first store that has it, or else the property of that
 * name, as Hadoop's own look-up does. The stores are those of
 * hadoop.security.credential.provider.path; for a name under fs.s3a, those of
 * fs.s3a.security.credential.provider.path come first. A store that does not exist is empty. */
bool credential_find(const context *job, const char *alias, buffer *secret, bool *found,
                     error *err);
