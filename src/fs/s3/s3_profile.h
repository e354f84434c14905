/* The profile in ~/.aws/config and ~/.aws/credentials. */
#pragma once

#include "fs/s3/s3_settings.h"

/* Fills `profile_name` and `profile`. A missing file is empty. */
bool s3_profile_read(s3_settings *settings, error *err);

/* "" if it is not set. A setting that is indented under another is called OUTER.INNER. */
const char *s3_profile_value(const s3_settings *settings, const char *name);

/* Whether a variable, or else the profile, turns something on. */
bool s3_aws_flag(const s3_settings *settings, const char *variable, const char *name);

/* The endpoint that Amazon's tools would take: the service's own, else the general one, or "". */
const char *s3_aws_endpoint(const s3_settings *settings, const char *variable, const char *name);
