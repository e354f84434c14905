#include "base/base64.h"

#include <limits.h>
#include <openssl/evp.h>

#define STEP ((size_t)3 << 20) /* whole groups, and well within OpenSSL's int */

void buffer_append_base64(buffer *text, slice bytes)
{
    for (size_t done = 0; done < bytes.length; done += STEP) {
        size_t length = bytes.length - done < STEP ? bytes.length - done : STEP;
        uint8_t *room = buffer_reserve(text, (length + 2) / 3 * 4);
        if (room != NULL)
            text->length += (size_t)EVP_EncodeBlock(room, bytes.data + done, (int)length);
    }
}

char *base64_encode(arena *memory, slice bytes, error *err)
{
    buffer text = {0};
    buffer_append_base64(&text, bytes);
    return arena_take(memory, &text, err);
}

bool base64_decode(buffer *bytes, slice text)
{
    int padding = 0; /* which OpenSSL counts as bytes */
    while (padding < 2 && (size_t)padding < text.length &&
           text.data[text.length - 1 - padding] == '=')
        padding++;
    uint8_t *room = text.length < INT_MAX ? buffer_reserve(bytes, text.length + 3) : NULL;
    int length = room != NULL ? EVP_DecodeBlock(room, text.data, (int)text.length) : -1;
    if (length >= padding)
        bytes->length += (size_t)(length - padding);
    return length >= padding;
}
