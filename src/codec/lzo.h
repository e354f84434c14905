/* The system's LZO library. It is under the GPL, so it is loaded on demand and never linked. */
#pragma once

#include <stdint.h>

#include "base/error.h"

#define LZO_WORK_BYTES (16384 * sizeof(void *))
#define LZO_OUTPUT_OVERRUN (-5)

typedef int lzo_function(const uint8_t *from, size_t length, uint8_t *into, size_t *made,
                         void *work);

typedef struct {
    void *library;
    lzo_function *compress, *decompress;
} lzo;

bool lzo_load(lzo *self, error *err);
void lzo_unload(lzo *self); /* takes a zeroed one */
