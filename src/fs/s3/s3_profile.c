#include "fs/s3/s3_profile.h"

#include "base/stream.h"
#include "base/user.h"

#define PROFILE_LIMIT (4 << 20)

const char *s3_profile_value(const s3_settings *settings, const char *name)
{
    for (size_t i = settings->profile.count; i >= 2; i -= 2) {
        if (strcasecmp(settings->profile.items[i - 2], name) == 0)
            return settings->profile.items[i - 1];
    }
    return "";
}

bool s3_aws_flag(const s3_settings *settings, const char *variable, const char *name)
{
    const char *value = s3_either(s3_variable(variable), s3_profile_value(settings, name));
    return strcasecmp(value, "true") == 0;
}

const char *s3_aws_endpoint(const s3_settings *settings, const char *variable, const char *name)
{
    if (s3_aws_flag(settings, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS",
                    "ignore_configured_endpoint_urls"))
        return "";
    return s3_either(
        s3_either(s3_variable(variable), s3_variable("AWS_ENDPOINT_URL")),
        s3_either(s3_profile_value(settings, name), s3_profile_value(settings, "endpoint_url")));
}

/* A heading is [KIND NAME], where the name may be quoted; a profile's may leave out the kind. */
static bool is_heading_of(const char *line, const char *kind, const char *name)
{
    line += 1 + strspn(line + 1, " \t");
    if (text_starts_with(line, kind))
        line += strlen(kind);
    else if (strcmp(kind, "profile ") != 0)
        return false;
    slice given = slice_trim(slice_between(line, line + strcspn(line, "]\n")));
    if (given.length >= 2 && (given.data[0] == '"' || given.data[0] == '\''))
        given = (slice){given.data + 1, given.length - 2};
    return slice_equal(given, slice_of(name));
}

static bool add_setting(s3_settings *settings, slice outer, slice name, slice value, error *err)
{
    arena *memory = &settings->memory;
    const char *full = arena_format(memory, err, "%.*s%s%.*s", SLICE_FORMAT(outer),
                                    outer.length > 0 ? "." : "", SLICE_FORMAT(name));
    return full != NULL && text_list_add(&settings->profile, memory, slice_of(full), err) &&
           text_list_add(&settings->profile, memory, value, err);
}

static bool take_section(s3_settings *settings, const char *text, const char *kind,
                         const char *section, error *err)
{
    bool is_wanted = false;
    slice outer = slice_of(""); /* a name without a value, under which others may be indented */
    size_t outer_indent = 0;
    for (const char *line = text, *end; *line != '\0'; line = end + (*end == '\n')) {
        end = strchrnul(line, '\n');
        size_t indent = strspn(line, " \t");
        const char *sign = line + strcspn(line, "=:\n");
        if (line[indent] == '[') {
            is_wanted = is_heading_of(line + indent, kind, section);
            outer.length = 0;
        } else if (is_wanted && sign < end && line[indent] != '#' && line[indent] != ';') {
            slice name = slice_trim(slice_between(line, sign));
            slice value = slice_trim(slice_between(sign + 1, end));
            if (indent <= outer_indent)
                outer.length = 0;
            if (!add_setting(settings, outer, name, value, err))
                return false;
            if (outer.length == 0 && value.length == 0) {
                outer = name;
                outer_indent = indent;
            }
        }
    }
    return true;
}

static bool read_file(s3_settings *settings, const char *variable, const char *file, error *err)
{
    user_account user;
    const char *home = s3_variable("HOME"), *path = s3_variable(variable);
    if (home[0] == '\0' && user_current(&user))
        home = user.home;
    if (path[0] == '\0')
        path = arena_format(&settings->memory, err, "%s/.aws/%s", home, file);
    if (path == NULL)
        return false;
    buffer bytes = {0};
    bool was_read = read_local_file(path, PROFILE_LIMIT, &bytes, err);
    const char *text = was_read ? buffer_text(&bytes, err) : "";
    if (!was_read && err->kind != ERROR_NOT_FOUND)
        log_warning(settings->job, "%s", err->message);
    bool done =
        text != NULL && take_section(settings, text, "profile ", settings->profile_name, err) &&
        take_section(settings, text, "services ", s3_profile_value(settings, "services"), err);
    buffer_free(&bytes);
    return done;
}

bool s3_profile_read(s3_settings *settings, error *err)
{
    settings->profile_name = s3_either(s3_variable("AWS_PROFILE"),
                                       s3_either(s3_variable("AWS_DEFAULT_PROFILE"), "default"));
    return read_file(settings, "AWS_CONFIG_FILE", "config", err) &&
           read_file(settings, "AWS_SHARED_CREDENTIALS_FILE", "credentials", err);
}
