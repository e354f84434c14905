#include "tools/support/grid.h"

#include <locale.h>
#include <stdlib.h>
#include <wchar.h>

#define GAP 2

/* Where the system has no UTF-8 locale, a column for each byte. */
static int width_of(const char *cell)
{
    int total = 0;
    for (size_t left = strlen(cell); left > 0;) {
        wchar_t character;
        size_t length = mbrtowc(&character, cell, left, &(mbstate_t){0});
        int width = length <= left ? wcwidth(character) : -1;
        length = length <= left ? length : 1;
        total += width >= 0 ? width : 1;
        cell += length;
        left -= length;
    }
    return total;
}

static void lay_out(slice cells, size_t columns, int *widths, buffer *page)
{
    const char *start = (const char *)cells.data, *end = start + cells.length;
    size_t i = 0;
    for (const char *cell = start; cell < end; cell += strlen(cell) + 1, i = (i + 1) % columns) {
        int width = width_of(cell);
        widths[i] = width > widths[i] ? width : widths[i];
    }
    for (const char *cell = start; cell < end; cell += strlen(cell) + 1, i = (i + 1) % columns) {
        if (i + 1 < columns)
            buffer_format(page, "%s%*s", cell, widths[i] - width_of(cell) + GAP, "");
        else
            buffer_format(page, "%s\n", cell);
    }
}

void grid_append(slice cells, size_t columns, buffer *page)
{
    int *widths = calloc(columns, sizeof *widths);
    if (widths == NULL) {
        page->failed = true;
        return;
    }
    locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL), before = uselocale(utf8);
    lay_out(cells, columns, widths, page);
    uselocale(before);
    if (utf8 != NULL)
        freelocale(utf8);
    free(widths);
}
