#include "transfer/settings/settings.h"

#include <inttypes.h>

static bool names_class(const options *given, option_id id, const char *name)
{
    return option_given(given, id) && text_ends_with(option_text(given, id), name);
}

bool settings_check_validation(const run *this_run, error *err)
{
    static const struct {
        option_id option;
        const char *usual;
    } classes[] = {{OPTION_VALIDATOR, ".RowCountValidator"},
                   {OPTION_VALIDATION_THRESHOLD, ".AbsoluteValidationThreshold"},
                   {OPTION_VALIDATION_FAILUREHANDLER, "OnFailureHandler"}};
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        option_id id = classes[i].option;
        if (option_given(this_run->options, id) &&
            !names_class(this_run->options, id, classes[i].usual)) {
            error_set(err, "Ladle cannot run the class %s", option_text(this_run->options, id));
            return error_hint(err, "--%s takes %s", option_describe(id)->name,
                              option_describe(id)->help);
        }
    }
    return true;
}

bool settings_validate(const run *this_run, uint64_t expected, uint64_t moved, error *err)
{
    if (expected == moved) {
        log_info(this_run->job, "Data successfully validated");
        return true;
    }
    error_set(err, "validation failed: %" PRIu64 " rows were expected, and %" PRIu64 " moved",
              expected, moved);
    bool tolerated =
        names_class(this_run->options, OPTION_VALIDATION_FAILUREHANDLER, ".LogOnFailureHandler");
    if (tolerated)
        log_warning(this_run->job, "%s", err->message);
    return tolerated;
}
