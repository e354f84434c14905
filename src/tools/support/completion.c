/* Completion for bash and zsh. In both, what follows `check`, or a job's --, is a command line of
 * its own. */
#include "tools/support/manual.h"

static bool takes_path(const option_entry *entry)
{
    const char *kind = entry->argument;
    return strcmp(kind, "FILE") == 0 || strcmp(kind, "FOLDER") == 0 || strcmp(kind, "PATH") == 0;
}

static void append_choices(buffer *text, const option_entry *entry)
{
    append_replaced(text, entry->argument, "|", (const char *[]){" "});
}

static void bash_values(buffer *text)
{
    const option_entry *entry;
    for (size_t i = 0; (entry = manual_option(i)) != NULL; i++) {
        if (entry->argument == NULL || strchr(entry->argument, '|') == NULL)
            continue;
        buffer_format(text, "    --%s) words='", entry->name);
        append_choices(text, entry);
        buffer_append_text(text, "' ;;\n");
    }
}

void bash_completion(buffer *text)
{
    const tool *each;
    const option_entry *entry;
    buffer_append_text(text, "_ladle() {\n    local at=1 words= i\n"
                             "    for ((i = 1; i < COMP_CWORD; i++)); do\n"
                             "        case ${COMP_WORDS[at]}:${COMP_WORDS[i]} in\n"
                             "        check:check | job:-- | help:help) at=$((i + 1)) ;;\n"
                             "        esac\n    done\n"
                             "    [[ $2 != -* ]] || case ${COMP_WORDS[at]} in\n");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        buffer_format(text, "    %s) words='", each->name);
        for (size_t j = 0; (entry = manual_option(j)) != NULL; j++) {
            if (manual_lists(each, entry))
                buffer_format(text, " %s%s", option_dashes(entry), entry->name);
        }
        buffer_append_text(text, "' ;;\n");
    }
    buffer_append_text(text, "    esac\n    case $3 in\n");
    bash_values(text);
    buffer_append_text(text, "    esac\n    ((at != COMP_CWORD)) || words='");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++)
        buffer_format(text, " %s", each->name);
    buffer_append_text(text, "'\n"
                             "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
                             "complete -o default -F _ladle ladle\n");
}

static void append_zsh(buffer *text, const char *plain)
{
    append_replaced(text, plain, "'\\[]:", (const char *[]){"'\\''", "\\\\", "\\[", "\\]", "\\:"});
}

static void zsh_option(buffer *text, const option_entry *entry)
{
    buffer_format(text, " \\\n    '%s%s%s[", entry->name[0] == 'D' ? "*" : "", option_dashes(entry),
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

void zsh_completion(buffer *text)
{
    const tool *each;
    const option_entry *entry;
    buffer_append_text(text, "#compdef ladle\n\nlocal -a tools=(\n");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        buffer_format(text, "    '%s:", each->name);
        append_zsh(text, each->summary);
        buffer_append_text(text, "'\n");
    }
    buffer_append_text(text, ")\nshift words\n((CURRENT--))\nlocal -i skipped=1\n"
                             "while ((skipped)); do\n    case $words[1] in\n"
                             "    check | help) skipped=1 ;;\n"
                             "    job) skipped=${words[(I)--]} ;;\n"
                             "    *) skipped=0 ;;\n    esac\n"
                             "    ((skipped < CURRENT)) || break\n"
                             "    shift $skipped words\n    ((CURRENT -= skipped))\ndone\n"
                             "if ((CURRENT == 1)); then\n"
                             "    _describe tool tools\n    return\nfi\ncase $words[1] in\n");
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        buffer_format(text, "%s) _arguments '*: :_files'", each->name);
        for (size_t j = 0; (entry = manual_option(j)) != NULL; j++) {
            if (manual_lists(each, entry))
                zsh_option(text, entry);
        }
        buffer_append_text(text, " ;;\n");
    }
    buffer_append_text(text, "esac\n");
}
