#include "fs/hadoop/short_name.h"

#include <ctype.h>
#include <regex.h>

/* DEFAULT, or RULE:[components:format](filter)s/pattern/replacement/g/L */
static const char grammar[] = "^[[:space:]]*(DEFAULT|RULE:\\[([0-9]):([^]]*)\\](\\(([^)]*)\\))?"
                              "(s/([^/]*)/([^/]*)/(g)?)?)/?(L)?";
enum { COMPONENTS = 2, FORMAT, FILTER = 5, PATTERN = 7, REPLACEMENT, GLOBAL, LOWER, RULE_PARTS };
enum { GROUPS = 10 };

/* The realm, then the components. */
typedef struct {
    slice parts[GROUPS];
    size_t components;
} principal_parts;

/* Whether the expression occurs in the text; if so, its groups. One that took no part is NULL. */
static bool search(const regex_t *expression, const char *text, int flags, slice *groups,
                   size_t count)
{
    regmatch_t found[RULE_PARTS];
    if (regexec(expression, text, count, found, flags) != 0)
        return false;
    for (size_t i = 0; i < count; i++) {
        groups[i] = found[i].rm_so < 0
                        ? (slice){0}
                        : slice_between(text + found[i].rm_so, text + found[i].rm_eo);
    }
    return true;
}

/* Takes the parts of Java's syntax that POSIX lacks and that rules use: \Q...\E, \d and (?i). */
static bool compile(slice java, bool whole, regex_t *expression, error *err)
{
    buffer text = {0};
    bool quoted = false, any_case = java.length >= 4 && memcmp(java.data, "(?i)", 4) == 0;
    buffer_append_text(&text, whole ? "^(" : "");
    for (size_t i = any_case ? 4 : 0; i < java.length; i++) {
        int byte = java.data[i], next = byte == '\\' && i + 1 < java.length ? java.data[i + 1] : 0;
        if (next == (quoted ? 'E' : 'Q')) {
            quoted = !quoted;
            i++;
        } else if (quoted || next == 0) {
            buffer_format(&text, quoted && strchr(".[{()\\*+?|^$", byte) ? "\\%c" : "%c", byte);
        } else {
            buffer_format(&text, next == 'd' ? "[0-9]" : "\\%c", java.data[++i]);
        }
    }
    buffer_append_text(&text, whole ? ")$" : "");
    const char *posix = buffer_text(&text, err);
    bool compiled = posix != NULL &&
                    (regcomp(expression, posix, REG_EXTENDED | (any_case ? REG_ICASE : 0)) == 0 ||
                     error_set(err, "cannot use the expression '%.*s'", SLICE_EXCERPT(java)));
    buffer_free(&text);
    return compiled;
}

/* Appends the template with $0 to $9 filled in. */
static void expand(slice template, const slice *values, buffer *into)
{
    for (size_t i = 0; i < template.length; i++) {
        bool has_next = i + 1 < template.length;
        if (template.data[i] == '$' && has_next && isdigit(template.data[i + 1]))
            buffer_append_slice(into, values[template.data[++i] - '0']);
        else
            buffer_append_byte(into, template.data[template.data[i] == '\\' && has_next ? ++i : i]);
    }
}

static char *substitute(const slice *rule, const char *text, arena *memory, error *err)
{
    regex_t pattern;
    if (!compile(rule[PATTERN], false, &pattern, err))
        return NULL;
    buffer result = {0};
    slice groups[GROUPS];
    for (int flags = 0; search(&pattern, text, flags, groups, GROUPS); flags = REG_NOTBOL) {
        buffer_append_slice(&result, slice_between(text, groups[0].data));
        expand(rule[REPLACEMENT], groups, &result);
        text = (const char *)groups[0].data + groups[0].length;
        if (rule[GLOBAL].data == NULL || groups[0].length == 0)
            break;
    }
    regfree(&pattern);
    buffer_append_text(&result, text);
    return arena_take(memory, &result, err);
}

/* Leaves *name alone if the rule does not fit. */
static bool apply(const slice *rule, const principal_parts *of, arena *memory, char **name,
                  error *err)
{
    if ((size_t)(rule[COMPONENTS].data[0] - '0') != of->components)
        return true;
    buffer built = {0};
    expand(rule[FORMAT], of->parts, &built);
    char *text = arena_take(memory, &built, err);
    if (text == NULL)
        return false;
    if (rule[FILTER].data != NULL) {
        regex_t filter;
        if (!compile(rule[FILTER], true, &filter, err))
            return false;
        bool fits = search(&filter, text, 0, NULL, 0);
        regfree(&filter);
        if (!fits)
            return true;
    }
    *name = rule[PATTERN].data != NULL ? substitute(rule, text, memory, err) : text;
    for (char *at = *name; at != NULL && rule[LOWER].data != NULL && *at != '\0'; at++)
        *at = (char)tolower((unsigned char)*at);
    return *name != NULL;
}

static principal_parts split(const char *principal)
{
    const char *at = strchrnul(principal, '@');
    const char *slash = memchr(principal, '/', (size_t)(at - principal));
    principal_parts of = {{slice_of(*at != '\0' ? at + 1 : at)}, slash != NULL ? 2 : 1};
    of.parts[1] = slice_between(principal, slash != NULL ? slash : at);
    if (slash != NULL)
        of.parts[2] = slice_between(slash + 1, at);
    return of;
}

const char *hadoop_short_name(const char *principal, const char *rules, const char *default_realm,
                              arena *memory, error *err)
{
    principal_parts of = split(principal);
    regex_t syntax;
    if (regcomp(&syntax, grammar, REG_EXTENDED) != 0) {
        (void)error_memory(err);
        return NULL;
    }
    char *name = NULL;
    bool good = true;
    while (good && name == NULL && of.parts[0].length > 0 &&
           slice_trim(slice_of(rules)).length > 0) {
        slice rule[RULE_PARTS];
        if (!search(&syntax, rules, 0, rule, RULE_PARTS)) {
            good = error_set(err, "cannot read '%.*s'", SLICE_EXCERPT(slice_trim(slice_of(rules))));
            break;
        }
        rules += rule[0].length;
        if (rule[COMPONENTS].data != NULL)
            good = apply(rule, &of, memory, &name, err);
        else if (slice_equal(of.parts[0], slice_of(default_realm)))
            break;
    }
    regfree(&syntax);
    if (good)
        return name != NULL ? name : arena_copy(memory, of.parts[1], err);
    error_prefix(err, "hadoop.security.auth_to_local");
    (void)error_hint(err, "the rules only name your home folder here; -D can set simpler ones");
    return NULL;
}
