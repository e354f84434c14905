/* Amounts as people read them. */
#pragma once

#include <stdio.h>

typedef struct {
    char text[24];
} amount;

/* "512 bytes", "1.5 MB"; in powers of 1024, as Sqoop and Hadoop count. */
static inline amount units_of_bytes(double bytes)
{
    static const char *const names[] = {"bytes", "KB", "MB", "GB", "TB"};
    int power = 0;
    for (; bytes >= 1024 && power < 4; power++)
        bytes /= 1024;
    amount spelled;
    snprintf(spelled.text, sizeof spelled.text, "%.*f %s", power > 0, bytes, names[power]);
    return spelled;
}
