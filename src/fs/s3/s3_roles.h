/* Short-lived keys for a role, from the services that hand them out. */
#pragma once

#include "fs/s3/s3_settings.h"
#include "fs/s3/s3_sign.h"

typedef struct {
    aws_keys keys;   /* `access` is NULL until some are found */
    int64_t expires; /* milliseconds since 1970; 0 for never */
    arena memory;
} key_lease;

/* Each leaves the lease empty where its source is not there, and fails where it is but refuses. */
bool role_from_web_identity(const s3_settings *settings, key_lease *lease, error *err);
bool role_from_container(const s3_settings *settings, key_lease *lease, error *err);
bool role_from_instance(const s3_settings *settings, key_lease *lease, error *err);

/* Trades the keys in the lease for those of the role. */
bool role_assume(const s3_settings *settings, const char *role, key_lease *lease, error *err);
