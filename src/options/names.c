/* Comparing names. */
#include "options/options.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

#define LONGEST_WORD 63

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Levenshtein's distance, whatever the letter case. */
static size_t distance(const char *word, size_t length, const char *other)
{
    size_t costs[LONGEST_WORD + 1];
    for (size_t i = 0; i <= length; i++)
        costs[i] = i;
    for (; *other != '\0'; other++) {
        size_t diagonal = costs[0]++;
        for (size_t i = 1; i <= length; i++) {
            size_t replaced =
                diagonal + (tolower((uint8_t)word[i - 1]) != tolower((uint8_t)*other));
            diagonal = costs[i];
            costs[i] = smaller(replaced, smaller(costs[i], costs[i - 1]) + 1);
        }
    }
    return costs[length];
}

const char *nearest_word(const char *word, const char *const *candidates, size_t count)
{
    size_t length = strlen(word), best = 2 + length / 4;
    const char *nearest = NULL;
    for (size_t i = 0; i < count && length <= LONGEST_WORD; i++) {
        bool shortened = length >= 4 && text_starts_with(candidates[i], word);
        size_t cost = smaller(distance(word, length, candidates[i]), shortened ? 2 : SIZE_MAX);
        if (cost < best && cost < length) {
            best = cost;
            nearest = candidates[i];
        }
    }
    return nearest;
}

bool names_include(const char *patterns, const char *name)
{
    for (const char *at = patterns; *at != '\0'; at += *at == ' ') {
        char pattern[128];
        int length = (int)strcspn(at, " ");
        (void)snprintf(pattern, sizeof pattern, "%.*s", length, at);
        if (fnmatch(pattern, name, 0) == 0)
            return true;
        at += length;
    }
    return false;
}
