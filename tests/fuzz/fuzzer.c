/* libFuzzer's entry points. FUZZ_TARGET names the parser, and its seeds are written to the folder
 * FUZZ_SEEDS. Without a name, the program lists them. */
#include "targets.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerInitialize(const int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length);

static const fuzz_target *chosen; /* libFuzzer passes no state */

static void write_seeds(const char *folder)
{
    for (size_t i = 0; i < chosen->seed_count; i++) {
        error err;
        char path[PATH_MAX];
        buffer bytes = {0};
        chosen->seed(chosen->name, i, &bytes);
        snprintf(path, sizeof path, "%s/seed-%zu", folder, i);
        insist(write_local_file(path, buffer_slice(&bytes), &err));
        buffer_free(&bytes);
    }
}

int LLVMFuzzerInitialize(const int *count, char ***arguments)
{
    (void)count;
    (void)arguments;
    const fuzz_target *lists[] = {FUZZ_TARGET_LISTS};
    const char *name = getenv("FUZZ_TARGET"), *folder = getenv("FUZZ_SEEDS");
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const fuzz_target *each = lists[i]; each->name != NULL; each++) {
            if (name == NULL)
                puts(each->name);
            else if (strcmp(name, each->name) == 0)
                chosen = each;
        }
    }
    if (chosen == NULL)
        exit(name != NULL);
    if (folder != NULL)
        write_seeds(folder);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t length)
{
    error err = {0};
    insist(chosen->parse(chosen->name, (slice){data, length}, &err) || err.message[0] != '\0');
    return 0;
}
