/* Command lines, in every spelling that Sqoop's parser takes. */
#include "options/options.h"

typedef struct {
    options *given;
    option_audience tool;
    const char *const *next, *const *end;
} parser;

/* Hadoop's own options. Each is a property, or else of no use without a JVM. */
static const struct {
    const char *name, *property;
} generic_options[] = {
    {"D", ""},
    {"fs", "fs.defaultFS="},
    {"jt", "yarn.resourcemanager.address="},
    {"conf", NULL},
    {"files", "tmpfiles="},
    {"libjars", "tmpjars="},
    {"archives", "tmparchives="},
    {"tokenCacheFile", "mapreduce.job.credentials.binary="},
};

/* What stands between an argument's dashes and its equals sign. */
static slice name_in(const char *argument)
{
    const char *name = argument + 1 + (argument[1] == '-');
    return slice_between(name, strchrnul(name, '='));
}

static option_id find_option(slice name, unsigned audience)
{
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        const option_entry *entry = option_describe(id);
        if (entry->audience & audience &&
            (slice_equal(name, slice_of(entry->name)) ||
             (entry->alias != NULL && slice_equal(name, slice_of(entry->alias)))))
            return id;
    }
    return OPTION_COUNT;
}

/* Schedulers pass values with the quotes that a shell would have taken off. */
static slice without_quotes(const char *value)
{
    slice text = slice_of(value);
    bool quoted = value[0] == '"' && strchr(value + 1, '"') == value + text.length - 1;
    return quoted ? (slice){text.data + 1, text.length - 2} : text;
}

static bool take_value(parser *from, slice name, const char **value, error *err)
{
    if (*value != NULL)
        return true;
    const char *next = from->next < from->end ? *from->next : NULL;
    if (next == NULL || strcmp(next, "--") == 0 ||
        (next[0] == '-' && find_option(name_in(next), from->tool) != OPTION_COUNT))
        return error_set(err, "--%.*s needs a value", SLICE_FORMAT(name));
    *value = *from->next++;
    return true;
}

static bool take_generic(parser *from, size_t index, const char *value, error *err)
{
    options *given = from->given;
    const char *property = generic_options[index].property;
    if (!take_value(from, slice_of(generic_options[index].name), &value, err))
        return false;
    if (property == NULL)
        return text_list_add(&given->config_files, &given->memory, slice_of(value), err);
    const char *setting = arena_format(&given->memory, err, "%s%s", property, value);
    if (setting != NULL && strchr(setting, '=') == NULL)
        return error_set(err, "-D takes name=value");
    return setting != NULL &&
           text_list_add(&given->properties, &given->memory, slice_of(setting), err);
}

static bool take_option(parser *from, option_id id, const char *value, error *err)
{
    const option_entry *entry = option_describe(id);
    if (entry->argument == NULL && value != NULL)
        return error_set(err, "--%s takes no value", entry->name);
    if (entry->argument != NULL && !take_value(from, slice_of(entry->name), &value, err))
        return false;
    if (option_given(from->given, id))
        return true;
    slice stored = without_quotes(value != NULL ? value : "true");
    from->given->values[id] = arena_copy(&from->given->memory, stored, err);
    return option_given(from->given, id);
}

static bool refuse_unknown(parser *from, slice name, error *err)
{
    if (find_option(name, ~0U) != OPTION_COUNT)
        return error_set(err, "--%.*s is an option of another tool", SLICE_FORMAT(name));
    const char *names[OPTION_COUNT], *word = arena_copy(&from->given->memory, name, err);
    size_t count = 0;
    for (option_id id = 0; id < OPTION_COUNT; id++) {
        if (option_describe(id)->audience & from->tool)
            names[count++] = option_describe(id)->name;
    }
    const char *nearest = word != NULL ? nearest_word(word, names, count) : NULL;
    /* As in mysql's -pSECRET. */
    if (nearest == NULL && from->next[-1][1] == 'p')
        return error_set(err, "there is no option -p; the password goes after --password");
    error_set(err, "there is no option %s%.*s", from->next[-1][1] == '-' ? "--" : "-",
              SLICE_EXCERPT(name));
    return nearest != NULL && error_hint(err, "did you mean --%s?", nearest);
}

static bool take_dashed(parser *from, const char *argument, error *err)
{
    slice name = name_in(argument);
    const char *after = (const char *)name.data + name.length;
    const char *value = *after == '=' ? after + 1 : NULL;
    option_id id = strcmp(argument, "-h") == 0 ? OPTION_HELP : find_option(name, from->tool);
    if (id != OPTION_COUNT)
        return take_option(from, id, value, err);
    for (size_t i = 0; i < COUNT_OF(generic_options); i++) {
        if (slice_equal(name, slice_of(generic_options[i].name)))
            return take_generic(from, i, value, err);
    }
    if (name.data[0] == 'D' && value != NULL)
        return take_generic(from, 0, (const char *)name.data + 1, err);
    /* -m1 and -e"select 1", but not a mistyped -map-column */
    id = find_option((slice){name.data, 1}, from->tool);
    if (id != OPTION_COUNT && argument[1] != '-' && option_describe(id)->argument != NULL &&
        strpbrk(argument, "0123456789 ") != NULL)
        return take_option(from, id, argument + 2, err);
    return refuse_unknown(from, name, err);
}

bool options_parse(options *given, option_audience tool, const char *const *arguments, size_t count,
                   error *err)
{
    if (count == 0)
        return true;
    parser from = {given, tool, arguments, arguments + count};
    bool extra = false, done = true;
    while (done && from.next < from.end) {
        const char *argument = *from.next++;
        if (extra)
            done = text_list_add(&given->extra, &given->memory, slice_of(argument), err);
        else if (strcmp(argument, "--") == 0)
            extra = true;
        else if (argument[0] == '-' && argument[1] != '\0')
            done = take_dashed(&from, argument, err);
        else if (slice_trim(slice_of(argument)).length > 0)
            done = text_list_add(&given->words, &given->memory, slice_of(argument), err);
    }
    return done;
}

static bool mentions_secret(const char *argument)
{
    static const char *const signs[] = {"password=", "pwd=", "secret", "token=", ".key="};
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (strcasestr(argument, signs[i]) != NULL && strchr(argument, '=') != NULL)
            return true;
    }
    return strstr(argument, "jdbc:") != NULL && strchr(argument, '@') != NULL;
}

void options_wipe_secrets(char **arguments, size_t count)
{
    bool follows_secret_option = false;
    for (size_t i = 0; i < count; i++) {
        char *argument = arguments[i];
        bool secret = follows_secret_option || mentions_secret(argument);
        option_id id = argument[0] == '-' ? find_option(name_in(argument), ~0U) : OPTION_COUNT;
        follows_secret_option = id != OPTION_COUNT && option_describe(id)->traits & OPTION_SECRET;
        if (secret)
            memset(argument, 'x', strlen(argument));
    }
}
