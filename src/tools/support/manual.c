#include "tools/support/manual.h"

bool manual_lists(const tool *chosen, const option_entry *entry)
{
    return (entry->audience & chosen->audience) != 0 &&
           (entry->traits & (OPTION_HARMLESS | OPTION_REFUSED)) == 0;
}

const option_entry *manual_generic_option(size_t index)
{
    static const option_entry generic[] = {
        {"D", NULL, "NAME=VALUE", ~0U, 0, "set a property; ladle.OPTION sets an option"},
        {"conf", NULL, "FILE", ~0U, 0, "read properties from this XML file"},
        {"options-file", NULL, "FILE", ~0U, 0, "read more arguments, one a line"},
    };
    return index < COUNT_OF(generic) ? &generic[index] : NULL;
}

const char *manual_dashes(const option_entry *entry)
{
    return entry->name[1] != '\0' ? "--" : "-";
}

/* Those of the table, then the generic ones, then NULL. */
static const option_entry *any_option(size_t index)
{
    return index < OPTION_COUNT ? option_describe((option_id)index)
                                : manual_generic_option(index - OPTION_COUNT);
}

static bool takes_path(const option_entry *entry)
{
    const char *kind = entry->argument;
    return strcmp(kind, "FILE") == 0 || strcmp(kind, "FOLDER") == 0 || strcmp(kind, "PATH") == 0;
}

/* Appends the text, with replacements[i] in place of special[i]. */
static void append_replaced(buffer *text, const char *plain, const char *special,
                            const char *const *replacements)
{
    for (; *plain != '\0'; plain++) {
        const char *found = strchr(special, *plain);
        if (found != NULL)
            buffer_append_text(text, replacements[found - special]);
        else
            buffer_append_byte(text, (uint8_t)*plain);
    }
}

static void append_choices(buffer *text, const option_entry *entry)
{
    append_replaced(text, entry->argument, "|", (const char *[]){" "});
}

static void append_roff(buffer *text, const char *before, const char *plain, const char *after)
{
    buffer_append_text(text, before);
    append_replaced(text, plain, "\\-'", (const char *[]){"\\e", "\\-", "\\(aq"});
    buffer_append_text(text, after);
}

static void page_option(buffer *text, const option_entry *entry, const char **heading)
{
    const tool *each;
    buffer takers = {0};
    bool for_all = true;
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        for_all &= manual_lists(each, entry);
        if (manual_lists(each, entry))
            buffer_format(&takers, "%s%s", takers.length > 0 ? ", " : "", each->name);
    }
    if (takers.length > 0) {
        if (*heading != NULL)
            buffer_format(text, ".SS %s\n", *heading);
        *heading = NULL;
        buffer_append_text(text, ".TP\n\\fB");
        if (entry->alias != NULL)
            append_roff(text, "\\-", entry->alias, ", ");
        append_roff(text, "", manual_dashes(entry), "");
        append_roff(text, "", entry->name, "\\fR");
        if (entry->argument != NULL)
            append_roff(text, " \\fI", entry->argument, "\\fR");
        append_roff(text, "\n", entry->help, "\n");
        if (!for_all)
            buffer_format(text, ".br\n(%.*s)\n", SLICE_FORMAT(buffer_slice(&takers)));
    }
    text->failed |= takers.failed;
    buffer_free(&takers);
}

void manual_page(buffer *text)
{
    const tool *each;
    const option_entry *entry;
    const char *heading = NULL;
    buffer_append_text(text,
                       ".TH LADLE 1 \"\" \"Ladle " LADLE_VERSION "\"\n.nh\n.ad l\n"
                       ".SH NAME\nladle \\- move tables between databases and files\n"
                       ".SH SYNOPSIS\n.B ladle\n.I TOOL\n.RI [ OPTIONS ]\n"
                       ".SH DESCRIPTION\nLadle takes Apache Sqoop's command lines. It copies "
                       "tables to local disks, HDFS, S3 and Hive, and back.\n"
                       "Called as\n.BR sqoop ,\nit stores Sqoop's types by default.\n.SH TOOLS\n");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        append_roff(text, ".TP\n.B ", each->name, "\n");
        append_roff(text, "", each->summary, ".\n");
        if (each->example != NULL) {
            append_roff(text, ".EX\nladle ", each->name, " ");
            append_roff(text, "", each->example, "\n.EE\n");
        }
    }
    buffer_append_text(text, ".SH OPTIONS\n");
    for (size_t i = 0; (entry = any_option(i)) != NULL; i++) {
        if (i < OPTION_COUNT && option_section((option_id)i) != NULL)
            heading = option_section((option_id)i);
        page_option(text, entry, i < OPTION_COUNT ? &heading : &(const char *){NULL});
    }
    buffer_append_text(text, ".SH EXIT STATUS\n0 on success, 1 on failure.\n.SH SEE ALSO\n"
                             "The manual, in share/doc/ladle of the installation.\n");
}

static void bash_values(buffer *text)
{
    const option_entry *entry;
    for (size_t i = 0; (entry = any_option(i)) != NULL; i++) {
        if (entry->argument == NULL || strchr(entry->argument, '|') == NULL)
            continue;
        buffer_format(text, "    --%s) words='", entry->name);
        append_choices(text, entry);
        buffer_append_text(text, "' ;;\n");
    }
}

void manual_bash_completion(buffer *text)
{
    const tool *each;
    const option_entry *entry;
    buffer_append_text(text, "_ladle() {\n    local tool=${COMP_WORDS[1]} words= i\n"
                             "    # What follows a job's -- is a command line of its own.\n"
                             "    for ((i = 2; i < COMP_CWORD; i++)); do\n"
                             "        [[ $tool == job && ${COMP_WORDS[i]} == -- ]] &&\n"
                             "            tool=${COMP_WORDS[i + 1]}\n    done\n"
                             "    [[ $2 != -* ]] || case $tool in\n");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        buffer_format(text, "    %s) words='", each->name);
        for (size_t j = 0; (entry = any_option(j)) != NULL; j++) {
            if (manual_lists(each, entry))
                buffer_format(text, " %s%s", manual_dashes(entry), entry->name);
        }
        buffer_append_text(text, "' ;;\n");
    }
    buffer_append_text(text, "    esac\n    case $3 in\n");
    bash_values(text);
    buffer_append_text(text, "    \"$1\" | help | --) words='");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++)
        buffer_format(text, " %s", each->name);
    buffer_append_text(text, "' ;;\n    esac\n"
                             "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
                             "complete -o default -F _ladle ladle\n");
}

static void append_zsh(buffer *text, const char *plain)
{
    append_replaced(text, plain, "'\\[]:", (const char *[]){"'\\''", "\\\\", "\\[", "\\]", "\\:"});
}

static void zsh_option(buffer *text, const option_entry *entry)
{
    buffer_format(text, " \\\n    '%s%s%s[", entry->name[0] == 'D' ? "*" : "", manual_dashes(entry),
                  entry->name);
    append_zsh(text, entry->help);
    buffer_append_byte(text, ']');
    if (entry->argument != NULL) {
        buffer_append_byte(text, ':');
        append_zsh(text, entry->argument);
        if (strchr(entry->argument, '|') != NULL) {
            buffer_append_text(text, ":(");
            append_choices(text, entry);
            buffer_append_byte(text, ')');
        } else {
            buffer_append_text(text, takes_path(entry) ? ":_files" : ": ");
        }
    }
    buffer_append_byte(text, '\'');
}

void manual_zsh_completion(buffer *text)
{
    const tool *each;
    const option_entry *entry;
    buffer_append_text(text, "#compdef ladle\n\nlocal -a tools=(\n");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        buffer_format(text, "    '%s:", each->name);
        append_zsh(text, each->summary);
        buffer_append_text(text, "'\n");
    }
    buffer_append_text(text, ")\nif ((CURRENT == 2)) || [[ $words[2] == help ]]; then\n"
                             "    _describe tool tools\n    return\nfi\n"
                             "shift words\n((CURRENT--))\ncase $words[1] in\n");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        buffer_format(text, "%s) _arguments '*: :_files'", each->name);
        for (size_t j = 0; (entry = any_option(j)) != NULL; j++) {
            if (manual_lists(each, entry))
                zsh_option(text, entry);
        }
        buffer_append_text(text, " ;;\n");
    }
    buffer_append_text(text, "esac\n");
}
