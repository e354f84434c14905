/* Snappy is C++, and throws when memory runs out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* As snappy_compress; false if there was no memory. */
bool snappy_pack(const char *plain, size_t plain_length, char *room, size_t *length);

#ifdef __cplusplus
}
#endif
