#include "codec/snappy.h"

#include <new>
#include <snappy-c.h>

bool snappy_pack(const char *plain, size_t plain_length, char *room, size_t *length)
{
    try {
        return snappy_compress(plain, plain_length, room, length) == SNAPPY_OK;
    } catch (const std::bad_alloc &) {
        return false;
    }
}
