/* Writes the rest of a large file past the page cache, on a thread of its own. Filling the cache
 * costs several times the CPU, and the bytes have to reach the disk before the commit anyway. */
#pragma once

#include "base/slice.h"

typedef struct direct_writer direct_writer;

/* The file's position must be a multiple of 1 MiB. NULL if this way is not open here. */
direct_writer *direct_writer_start(int descriptor);

/* These return 0 or an errno. Finishing writes what is left, and takes the file back to the cache.
 */
int direct_writer_add(direct_writer *self, slice bytes);
int direct_writer_finish(direct_writer *self);

void direct_writer_free(direct_writer *self); /* takes NULL */

/* Writes all of the bytes. Returns 0 or an errno. */
int write_fully(int descriptor, slice bytes);
