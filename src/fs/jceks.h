/* Java's JCEKS key stores, as far as Hadoop keeps passwords in them. */
#pragma once

#include "base/buffer.h"

/* Checks the store against its password, and appends the secret of that name if there is one. */
bool jceks_find(slice store, const char *password, const char *alias, buffer *secret, bool *found,
                error *err);
