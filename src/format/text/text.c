#include "format/text/reader.h"
#include "format/text/writer.h"

static bool text_adapt(const format_options *options, schema *columns, error *err)
{
    (void)options, (void)err;
    for (field *each = columns->fields; each < columns->fields + columns->count; each++) {
        if (each->type == TYPE_INSTANT)
            each->type = TYPE_TIMESTAMP;
    }
    return true;
}

const format text_format = {
    .name = "text",
    .keeps_misfits = true,
    .default_codec = CODEC_NONE,
    .compress_codec = CODEC_GZIP,
    .adapt = text_adapt,
    .open_writer = text_open_writer,
    .open_reader = text_open_reader,
};
