/* The quick form of `make fuzz`: each parser takes its seeds, and survives changes to them. */
#include "unit.h"

#include <stdlib.h>

#include "../fuzz/targets.h"

#define CHANGES_PER_TARGET 3000

/* From memory of the exact size, so that reading beyond it shows. */
static bool parse_changed(const fuzz_target *target, slice seed, uint64_t *state)
{
    static const uint8_t edges[] = {0, 1, 0x7f, 0x80, 0xfe, 0xff};
    size_t length =
        next_random(state) % 8 == 0 ? 1 + next_random(state) % seed.length : seed.length;
    uint8_t *bytes = malloc(length);
    insist(bytes != NULL);
    memcpy(bytes, seed.data, length);
    for (uint64_t left = 1 + next_random(state) % 3; left > 0; left--) {
        uint64_t dice = next_random(state);
        bytes[dice % length] =
            dice >> 63 ? edges[(dice >> 32) % COUNT_OF(edges)] : (uint8_t)(dice >> 32);
    }
    error err = {0};
    bool accepted = target->parse(target->name, (slice){bytes, length}, &err);
    free(bytes);
    assert_true(accepted || err.message[0] != '\0');
    return accepted;
}

static void try_target(const fuzz_target *target)
{
    uint64_t state = 1;
    size_t refused = 0;
    for (size_t i = 0; i < target->seed_count; i++) {
        error err;
        buffer seed = {0};
        target->seed(target->name, i, &seed);
        if (!target->parse(target->name, buffer_slice(&seed), &err))
            fail_msg("seed %zu of %s: %s", i, target->name, err.message);
        for (size_t round = 0; round < CHANGES_PER_TARGET / target->seed_count; round++)
            refused += !parse_changed(target, buffer_slice(&seed), &state);
        buffer_free(&seed);
    }
    assert_true(refused > 0);
}

static void changed_seeds_are_read_or_refused(void **state)
{
    (void)state;
    const fuzz_target *lists[] = {FUZZ_TARGET_LISTS};
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const fuzz_target *each = lists[i]; each->name != NULL; each++)
            try_target(each);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(changed_seeds_are_read_or_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
