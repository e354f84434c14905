/* From UTF-8 to the character set of --encoding. */
#pragma once

#include "base/buffer.h"

typedef struct encoder encoder;

bool encoder_open(const char *name, encoder **opened, error *err);
void encoder_free(encoder *self); /* takes NULL */

/* Appends the text, with a question mark for each character that the set lacks. False if there
 * was one, or one that only has a look-alike. */
bool encoder_append(encoder *self, slice text, buffer *encoded);

/* Appends what returns a stateful character set to its first state. */
void encoder_finish(encoder *self, buffer *encoded);

/* Whether the set has all of the text's characters; leaves the encoder's state alone. */
bool encoder_can_hold(encoder *self, slice text);
