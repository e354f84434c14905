/* From a Kerberos principal to the user name that owns files and a home folder. */
#pragma once

#include "base/arena.h"

/* Applies the rules of hadoop.security.auth_to_local. If none fits, the name is the principal's
 * first component. */
const char *hadoop_short_name(const char *principal, const char *rules, const char *default_realm,
                              arena *memory, error *err);
