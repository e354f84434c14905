/* Local files as streams: the driver's `open` and `create`. */
#pragma once

#include "fs/fs.h"

bool local_open(file_system *fs, const char *path, input **opened, error *err);
bool local_create_unsynced(file_system *fs, const char *path, output **opened, error *err);
bool local_create(file_system *fs, const char *path, output **opened, error *err);
