/* Finds the keys for a bucket, from the first source that has any. */
#pragma once

#include "fs/s3/s3_roles.h"

/* Only refuses the sources that are not supported. */
bool s3_keys_check(const s3_settings *settings, error *err);

/* Fills a zeroed lease, whose memory the caller frees either way. */
bool s3_keys_find(const s3_settings *settings, key_lease *lease, error *err);
