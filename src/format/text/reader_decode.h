/* Text in another character set, as UTF-8. */
#pragma once

#include "base/stream.h"

/* A filter over a stream that it borrows. `encoding` is iconv's name, and is borrowed too. */
bool decode_open_input(const char *encoding, input *under, input **opened, error *err);
