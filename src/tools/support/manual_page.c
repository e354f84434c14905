/* ladle(1), in roff. */
#include "tools/support/manual.h"

static void append_roff(buffer *text, const char *before, const char *plain, const char *after)
{
    buffer_append_text(text, before);
    append_replaced(text, plain, "\\-'", (const char *[]){"\\e", "\\-", "\\(aq"});
    buffer_append_text(text, after);
}

static void append_tool(buffer *text, const tool *each)
{
    buffer examples = {0};
    manual_examples(each, 0, &examples);
    buffer_append_byte(&examples, '\0');
    append_roff(text, ".TP\n.B ", each->name, "\n");
    append_roff(text, "", each->summary, ".\n");
    if (!examples.failed)
        append_roff(text, ".EX\n", (const char *)examples.data, ".EE\n");
    text->failed |= examples.failed;
    buffer_free(&examples);
}

static bool is_listed(const option_entry *entry)
{
    const tool *each;
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        if (manual_lists(each, entry))
            return true;
    }
    return false;
}

static void append_option(buffer *text, const option_entry *entry)
{
    buffer_append_text(text, ".TP\n\\fB");
    if (entry->alias != NULL)
        append_roff(text, "\\-", entry->alias, ", ");
    append_roff(text, "", option_dashes(entry), "");
    append_roff(text, "", entry->name, "\\fR");
    if (entry->argument != NULL)
        append_roff(text, " \\fI", entry->argument, "\\fR");
    append_roff(text, "\n", entry->help, "\n");
    if (entry->audience & FOR_OTHER)
        return;
    const tool *each;
    const char *before = ".br\n(";
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++) {
        if (manual_lists(each, entry)) {
            append_roff(text, before, each->name, "");
            before = ", ";
        }
    }
    buffer_append_text(text, ")\n");
}

static const char opening[] =
    ".TH LADLE 1 \"\" \"Ladle " LADLE_VERSION "\"\n.nh\n.ad l\n"
    ".SH NAME\nladle \\- move tables between databases and files\n"
    ".SH SYNOPSIS\n.B ladle\n.I TOOL\n.RI [ OPTIONS ]\n"
    ".SH DESCRIPTION\nLadle takes Apache Sqoop's command lines. It copies tables to local disks, "
    "HDFS, S3 and Hive, and back.\nCalled as\n.BR sqoop ,\nit stores Sqoop's types by default.\n"
    ".SH TOOLS\n";

static const char closing[] =
    ".SH ENVIRONMENT\n"
    ".TP\n.B HADOOP_CONF_DIR\nThe folder of core\\-site.xml, which says where a path without a "
    "scheme is. With no Hadoop configuration it is local.\n"
    ".TP\n.B HIVE_CONF_DIR\nThe folder of hive\\-site.xml, which names the metastore.\n"
    ".TP\n.B SQOOP_CONF_DIR\nThe folder of sqoop\\-site.xml, where ladle.OPTION sets a default.\n"
    ".TP\n.B TZ\nThe zone of Sqoop's milliseconds, and of PostgreSQL's instants in text.\n"
    ".SH EXIT STATUS\n0 on success, 1 on failure.\n"
    ".SH SEE ALSO\nThe manual, in share/doc/ladle of the installation.\n";

void manual_page(buffer *text)
{
    const tool *each;
    const option_entry *entry;
    const char *section = NULL;
    buffer_append_text(text, opening);
    for (size_t i = 0; (each = tool_at(i)) != NULL; i++)
        append_tool(text, each);
    buffer_append_text(text, ".SH OPTIONS\n");
    for (size_t i = 0; (entry = manual_option(i)) != NULL; i++) {
        if (!is_listed(entry))
            continue;
        if (section != manual_section(i))
            buffer_format(text, ".SS %s\n", manual_section(i));
        section = manual_section(i);
        append_option(text, entry);
    }
    buffer_append_text(text, closing);
}
