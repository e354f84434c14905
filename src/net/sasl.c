#include "net/sasl.h"

#include "base/arena.h"

static const char *const words[][2] = {
    {"authentication", "auth"}, {"integrity", "auth-int"}, {"privacy", "auth-conf"}};

static unsigned level_named(slice word)
{
    for (unsigned i = 0; i < COUNT_OF(words); i++) {
        if (slice_is_word(word, words[i][0]) || slice_is_word(word, words[i][1]))
            return 1U << i;
    }
    return 0;
}

bool sasl_parse_levels(const char *list, unsigned *levels, error *err)
{
    arena memory = {0};
    text_list names = {0};
    bool parsed = text_list_split(&names, &memory, list, ',', err);
    *levels = names.count == 0 ? SASL_AUTHENTICATION : 0;
    for (size_t i = 0; parsed && i < names.count; i++) {
        unsigned level = level_named(slice_of(names.items[i]));
        *levels |= level;
        if (level == 0)
            parsed = error_set(err, "'%.80s' is not authentication, integrity or privacy",
                               names.items[i]);
    }
    arena_free(&memory);
    return parsed;
}

static const char *describe_levels(unsigned levels)
{
    static const char *const sets[] = {"nothing",
                                       "authentication",
                                       "integrity",
                                       "authentication or integrity",
                                       "privacy",
                                       "authentication or privacy",
                                       "integrity or privacy",
                                       "any level"};
    return sets[levels % COUNT_OF(sets)];
}

bool sasl_choose_level(sasl_client *self, unsigned offered, error *err)
{
    for (unsigned level = SASL_PRIVACY; level > 0; level >>= 1) {
        if (level & offered & self->accepted) {
            self->level = level;
            return true;
        }
    }
    return error_set(err, "the server protects connections with %s, but the settings ask for %s",
                     describe_levels(offered), describe_levels(self->accepted));
}

bool sasl_step(sasl_client *self, slice challenge, buffer *response, error *err)
{
    if (self->complete)
        return error_set(err, "the server went on with SASL after its end");
    return self->mechanism->step(self, challenge, response, err) && buffer_check(response, err);
}

bool sasl_wraps(const sasl_client *self)
{
    return self != NULL && self->complete && self->level != SASL_AUTHENTICATION;
}

bool sasl_wrap(sasl_client *self, slice plain, buffer *into, error *err)
{
    return self->mechanism->wrap(self, plain, into, err) && buffer_check(into, err);
}

bool sasl_unwrap(sasl_client *self, slice wrapped, buffer *into, error *err)
{
    return self->mechanism->unwrap(self, wrapped, into, err) && buffer_check(into, err);
}

void sasl_free(sasl_client *self)
{
    if (self != NULL)
        self->mechanism->free(self);
}
