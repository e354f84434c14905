/* Secrets on their way to workers: one key in a file of Hadoop's credentials. */
#pragma once

#include "base/buffer.h"

#define SECRETS_VARIABLE "LADLE_CREDENTIALS"

/* A file in memory with credentials that hold `secrets` as their only key. */
bool secrets_seal(slice secrets, int *descriptor, error *err);

/* Appends them, from the file that SECRETS_VARIABLE or else HADOOP_TOKEN_FILE_LOCATION names. */
bool secrets_receive(buffer *secrets, error *err);

/* Overwrites and frees. */
void secrets_forget(buffer *secrets);
