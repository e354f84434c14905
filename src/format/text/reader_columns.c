/* A tile's fields as typed values, one column after another. */
#include "batch/parse_usual.h"
#include "format/text/reader_state.h"

/* One column of a tile, with a bit in each mask for each row. */
typedef struct {
    text_run run;
    uint64_t marked; /* as long as the marker for NULL, with the same first eight bytes */
    uint64_t escaped;
} gathered;

static HOT_PART uint64_t first_rows(size_t count)
{
    return count < 64 ? (UINT64_C(1) << count) - 1 : UINT64_MAX;
}

/* `bare` is a constant. */
static HOT_PART void gather(const text_tile *tile, const text_column *plan, bool bare,
                            gathered *into)
{
    size_t fields = tile->fields, compared = plan->marker.length < 8 ? plan->marker.length : 8;
    uint64_t marker = 0, mask = first_rows(8 * compared), marked = 0, escaped = 0;
    for (size_t i = 0; i < compared; i++)
        marker |= (uint64_t)plan->marker.data[i] << 8 * i;
    const uint8_t *text = tile->text;
    const uint32_t *ends = tile->ends + plan->field;
    const uint32_t *befores = plan->field > 0 ? ends - 1 : tile->starts;
    size_t stride = plan->field > 0 ? fields : 1, marker_length = plan->marker.length;
    uint32_t gap = plan->field > 0;
    int quote = tile->quote;
    for (size_t row = tile->rows; row-- > 0;) {
        uint32_t start = befores[row * stride] + gap, end = ends[row * fields];
        text_field raw = bare ? (text_field){.text = {text + start, end - start}}
                              : tile_field_between(text, quote, start, end);
        uint64_t head;
        memcpy(&head, raw.text.data, sizeof head);
        marked = 2 * marked + ((((head ^ marker) & mask) | (raw.text.length ^ marker_length)) == 0);
        escaped = 2 * escaped + raw.escaped;
        into->run.texts[row] = raw.text;
    }
    into->marked = marked;
    into->escaped = escaped;
}

/* The rows lie within one word of the validity. Offsets are mended by carry_offsets. */
static HOT_PART void set_nulls(column *values, value_type type, size_t first, size_t count,
                               uint64_t nulls)
{
    ((uint64_t *)values->validity)[first / 64] &= ~(nulls << first % 64);
    values->null_count += (size_t)__builtin_popcountll(nulls);
    memset(values->bools + (first + type_is_bytes(type)) * type_width(type), 0,
           count * type_width(type));
}

static HOT_PART void carry_offsets(int32_t *offsets, size_t count)
{
    int32_t end = offsets[0];
    for (size_t row = 1; row <= count; row++)
        offsets[row] = end = offsets[row] > end ? offsets[row] : end;
}

/* Ends the tile before the first row that has no exact value, or where numbers such as 1e100000
 * have taken too much room. */
static HOT_PART void convert_column(text_reader *self, size_t index, column *values,
                                    gathered *cells)
{
    text_tile *tile = &self->tile;
    const text_column *plan = &self->plan[index];
    const text_layout *layout = &self->split.layout;
    const field *type = &self->base.columns.fields[index];
    if (tile->bare)
        gather(tile, plan, true, cells);
    else
        gather(tile, plan, false, cells);
    bool sure = plan->marker.length <= 8 && (tile->bare || !layout->postgres_csv);
    uint64_t nulls = sure ? cells->marked : 0, singly = cells->escaped | cells->marked;
    if (type->type == TYPE_STRING &&
        (!self->split.valid_utf8 || (layout->mysql_escapes && layout->enclose.length > 0)))
        singly = UINT64_MAX;
    size_t first = cells->run.first;
    if (nulls != 0)
        set_nulls(values, type->type, first, tile->rows, nulls);
    for (uint64_t left = first_rows(tile->rows) & ~nulls; left != 0; left &= left - 1) {
        uint64_t together = left & ~singly & ((left & singly) - 1);
        if (together != 0)
            left ^= together ^ parse_usual(&cells->run, together, type, values, &self->zone);
        if (left == 0)
            break;
        size_t row = (size_t)__builtin_ctzll(left);
        text_field raw = tile_field(tile, row, plan->field);
        if (!text_convert_exactly(self, index, &raw, values, first + row) ||
            values->bytes.length > 2 * BATCH_BYTES) {
            tile->rows = row;
            break;
        }
    }
    if (nulls != 0 && type_is_bytes(type->type))
        carry_offsets(values->offsets + first, tile->rows);
}

HOT_LOOP void text_convert_tile(text_reader *self, batch *rows)
{
    gathered cells;
    size_t first = cells.run.first = rows->length, offered = self->tile.rows;
    for (size_t i = 0; i < self->base.columns.count && self->tile.rows > 0; i++)
        convert_column(self, i, &rows->columns[i], &cells);
    rows->length = first + offered;
    if (self->tile.rows < offered)
        batch_truncate(rows, first + self->tile.rows);
}
