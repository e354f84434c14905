#include <stdlib.h>

#include "tools/tool.h"
#include "transfer/remote/worker.h"

#define LINE_LIMIT 256

static bool check(const run *this_run, error *err)
{
    return this_run->options->words.count == 2 ||
           error_set(err, "a worker takes two arguments: a plan and an index");
}

/* Hadoop Streaming sends a line of its input: an offset, a tab and the index. */
static const char *read_index(buffer *line, error *err)
{
    for (int next; line->length < LINE_LIMIT && (next = getchar()) != EOF && next != '\n';)
        buffer_append_byte(line, (uint8_t)next);
    const char *text = buffer_text(line, err), *tab = text != NULL ? strrchr(text, '\t') : NULL;
    return tab != NULL ? tab + 1 : text;
}

static bool perform(const run *this_run, error *err)
{
    const char *const *words = this_run->options->words.items;
    buffer line = {0};
    const char *index = strcmp(words[1], "stdin") == 0 ? read_index(&line, err) : words[1];
    bool done = index != NULL &&
                ((index[0] != '\0' && index[strspn(index, "0123456789")] == '\0') ||
                 error_set(err, "a worker's index is a number from 0, not '%s'", index)) &&
                remote_work(this_run, words[0], strtoul(index, NULL, 10), err);
    buffer_free(&line);
    return done;
}

const tool worker_tool = {
    .name = "worker",
    .summary = "Do one share of a run on a cluster; a scheduler starts it",
    .example = "plan.json 3",
    .audience = FOR_OTHER,
    .words = "PLAN INDEX",
    .check = check,
    .perform = perform,
};
