#include "format/text/stripe.h"

/* What the values of a whole tile have in common, so that a loop need not test each. */
typedef enum {
    ANY_FIXED,
    SHORT_INT32, /* from 0 to 99,999,999 */
    SHORT_INT64,
    ANY_INT32,
    ANY_INT64,
    DECIMALS,
    DATES,
    TIMESTAMPS,
    SHORT_TEXTS, /* that fit SPELL_ROOM and need no care */
    ANY_BYTES,
} kind;

/* The loops have a fixed length, for the compiler's vectors: a batch's capacity is whole tiles. */
static HOT_PART bool are_short_texts(const column_writer *how, const stripe *part)
{
    const int32_t *offsets = how->values->offsets + part->rows.first;
    int32_t longest = 0, like_null = 0, null_length = (int32_t)how->null_length;
    for (size_t place = 0; place < TILE_ROWS; place++) {
        int32_t length = offsets[place + 1] - offsets[place];
        longest = length > longest ? length : longest;
        like_null |= length == null_length;
    }
    for (uint64_t left = like_null ? part->present : 0; left != 0;) {
        if (is_null_marker(how, column_bytes(how->values, part->rows.first + tile_take(&left))))
            return false;
    }
    return longest <= SPELL_ROOM && (size_t)offsets[TILE_ROWS] <= how->next_special;
}

static HOT_PART kind kind_of(const stripe *part)
{
    const column_writer *how = part->how;
    bool whole = part->rows.length == TILE_ROWS, looks = whole && part->to.dense;
    uint64_t outside = !looks;
    switch (how->type->type) {
    case TYPE_INT32:
        for (size_t place = 0; looks && place < TILE_ROWS; place++)
            outside |= (uint32_t)how->values->int32s[part->rows.first + place] >= 100000000;
        return outside ? ANY_INT32 : SHORT_INT32;
    case TYPE_INT64:
        for (size_t place = 0; looks && place < TILE_ROWS; place++)
            outside |= how->values->uint64s[part->rows.first + place] >= 100000000;
        return outside ? ANY_INT64 : SHORT_INT64;
    case TYPE_DECIMAL64:
        return DECIMALS;
    case TYPE_DATE:
        return how->dates != NULL ? DATES : ANY_FIXED;
    case TYPE_TIMESTAMP:
        return how->dates != NULL ? TIMESTAMPS : ANY_FIXED;
    case TYPE_STRING:
    case TYPE_NUMERIC:
        return whole && are_short_texts(how, part) ? SHORT_TEXTS : ANY_BYTES;
    default:
        return how->type->type == TYPE_BINARY ? ANY_BYTES : ANY_FIXED;
    }
}

static HOT_PART char *spell_as(char *at, kind known, const column_writer *how, const column *values,
                               size_t row)
{
    switch (known) {
    case SHORT_INT32:
        return spell_short(at, (uint32_t)values->int32s[row], 1);
    case SHORT_INT64:
        return spell_short(at, (uint32_t)values->int64s[row], 1);
    case ANY_INT32:
        return spell_int64(at, values->int32s[row]);
    case ANY_INT64:
        return spell_int64(at, values->int64s[row]);
    case DECIMALS:
        return spell_decimal64(at, values->int64s[row], how->type->scale);
    case DATES:
        return spell_known_date(how->dates, at, values->int32s[row]);
    case TIMESTAMPS:
        return spell_known_timestamp(how->dates, at, values->int64s[row]);
    case SHORT_TEXTS:
        copy_with_slack(at, column_bytes(values, row).data, 0);
        return at + column_bytes(values, row).length;
    default:
        return spell_fixed(at, how->type, how->values, row, how->zone);
    }
}

/* Inlined with a constant kind, so that each gets its own two loops. */
static HOT_PART void add_spelled(const stripe *part, kind known)
{
    const column_writer how = *part->how;
    const column values = *how.values;
    const size_t first = part->rows.first, length = part->rows.length;
    line_field to = part->to;
    if (to.dense) {
        to.dense = true;
        for (size_t place = 0; place < length; place++)
            field_end(&to, place,
                      spell_as(field_begin(&to, place), known, &how, &values, first + place));
        return;
    }
    to.dense = false;
    for (uint64_t left = part->present; left != 0;) {
        size_t place = tile_take(&left);
        field_end(&to, place,
                  spell_as(field_begin(&to, place), known, &how, &values, first + place));
    }
}

HOT_LOOP bool stripe_add_plain(const stripe *part)
{
    switch (kind_of(part)) {
#define LOOP_FOR(known)           \
    case known:                   \
        add_spelled(part, known); \
        return true
        LOOP_FOR(ANY_FIXED);
        LOOP_FOR(SHORT_INT32);
        LOOP_FOR(SHORT_INT64);
        LOOP_FOR(ANY_INT32);
        LOOP_FOR(ANY_INT64);
        LOOP_FOR(DECIMALS);
        LOOP_FOR(DATES);
        LOOP_FOR(TIMESTAMPS);
        LOOP_FOR(SHORT_TEXTS);
    default:
        return false;
    }
}
