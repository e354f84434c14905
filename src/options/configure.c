#include "options/options.h"

static bool set_property(options *given, config *properties, const char *setting, error *err)
{
    const char *equals = strchrnul(setting, '=');
    const char *name = arena_copy(&given->memory, slice_trim(slice_between(setting, equals)), err);
    return name != NULL && config_set(properties, name, equals + (*equals == '='), err);
}

static bool take_default(options *given, option_id id, const config *properties, error *err)
{
    const option_entry *entry = option_describe(id);
    const char *name = arena_format(&given->memory, err, "ladle.%s", entry->name);
    bool on = false;
    if (name == NULL)
        return false;
    if (entry->argument != NULL)
        return options_set(given, id, config_get(properties, name, NULL), err);
    return config_get_bool(properties, name, &on, err) &&
           options_set(given, id, on ? "true" : NULL, err);
}

bool options_configure(options *given, option_audience tool, config *properties, error *err)
{
    bool done = config_load_site(properties, err);
    for (size_t i = 0; done && i < given->config_files.count; i++)
        done = config_load(properties, given->config_files.items[i], err);
    for (size_t i = 0; done && i < given->properties.count; i++)
        done = set_property(given, properties, given->properties.items[i], err);
    for (option_id id = 0; done && id < OPTION_COUNT; id++) {
        if (option_describe(id)->audience & tool && !option_given(given, id))
            done = take_default(given, id, properties, err);
    }
    return done;
}
