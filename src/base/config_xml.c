#include "base/config_xml.h"

#include <expat.h>

#include "base/stream.h"

#define FILE_LIMIT (16 << 20)
#define INCLUDE_DEPTH_LIMIT 16
#define INCLUDE_COUNT_LIMIT 1000

typedef struct {
    property_handler handler;
    void *owner;
    unsigned depth, includes;
} load;

typedef struct {
    load *whole;
    const char *path;
    XML_Parser parser;
    error *err;
    bool failed;
    unsigned depth;
    unsigned skipped_from; /* the depth of an include whose fallback is not needed, or 0 */
    unsigned missing_from; /* the depth of an include that still needs its fallback, or 0 */
    buffer name, value, is_final;
    buffer *field; /* where text goes now */
} xml_file;

static bool read_file(load *whole, const char *path, error *err);

static void stop(xml_file *file)
{
    file->failed = true;
    XML_StopParser(file->parser, XML_FALSE);
}

static const char *local_name(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon != NULL ? colon + 1 : name;
}

static buffer *field_named(xml_file *file, const char *name)
{
    if (strcmp(name, "name") == 0)
        return &file->name;
    if (strcmp(name, "value") == 0)
        return &file->value;
    return strcmp(name, "final") == 0 ? &file->is_final : NULL;
}

static bool include(xml_file *file, const char **attributes)
{
    while (attributes[0] != NULL && strcmp(attributes[0], "href") != 0)
        attributes += 2;
    if (attributes[0] == NULL)
        return error_set(file->err, "an include has no href");
    const char *href = attributes[1], *slash = strrchr(file->path, '/');
    if (text_starts_with(href, "file:"))
        href += strlen("file:");
    else if (strstr(href, "://") != NULL)
        return error_set(file->err, "only local files can be included, and %s is none", href);
    buffer path = {0};
    if (href[0] != '/' && slash != NULL)
        buffer_append_slice(&path, slice_between(file->path, slash + 1));
    buffer_append_text(&path, href);
    const char *text = buffer_text(&path, file->err);
    bool done = text != NULL && read_file(file->whole, text, file->err);
    buffer_free(&path);
    if (done)
        file->skipped_from = file->depth;
    else if (file->err->kind == ERROR_NOT_FOUND)
        file->missing_from = file->depth;
    return done || file->missing_from != 0;
}

static void start_element(void *data, const char *full_name, const char **attributes)
{
    xml_file *file = data;
    const char *name = local_name(full_name);
    file->depth++;
    if (file->failed || file->skipped_from != 0)
        return;
    file->field = field_named(file, name);
    if (file->field != NULL) {
        file->field->length = 0;
    } else if (strcmp(name, "property") == 0) {
        file->name.length = file->value.length = file->is_final.length = 0;
        for (; attributes[0] != NULL; attributes += 2) {
            buffer *field = field_named(file, attributes[0]);
            if (field != NULL)
                buffer_append_text(field, attributes[1]);
        }
    } else if (strcmp(name, "fallback") == 0) {
        file->missing_from = 0;
    } else if (strcmp(name, "include") == 0 && !include(file, attributes)) {
        stop(file);
    }
}

static bool end_property(xml_file *file)
{
    char *name = buffer_text(&file->name, file->err), *value = buffer_text(&file->value, file->err);
    if (name == NULL || value == NULL || !buffer_check(&file->is_final, file->err))
        return false;
    slice trimmed = slice_trim(slice_of(name));
    name += (const char *)trimmed.data - name;
    name[trimmed.length] = '\0';
    bool is_final = slice_is_word(slice_trim(buffer_slice(&file->is_final)), "true");
    return name[0] == '\0' ||
           file->whole->handler(file->whole->owner, name, value[0] != '\0' ? value : NULL, is_final,
                                file->err);
}

static void end_element(void *data, const char *full_name)
{
    xml_file *file = data;
    unsigned depth = file->depth--;
    file->field = NULL;
    if (file->skipped_from == depth)
        file->skipped_from = 0;
    if (file->failed || file->skipped_from != 0)
        return;
    if (file->missing_from == depth ||
        (strcmp(local_name(full_name), "property") == 0 && !end_property(file)))
        stop(file);
}

static void add_text(void *data, const char *text, int length)
{
    xml_file *file = data;
    if (file->field != NULL)
        buffer_append(file->field, text, (size_t)length);
}

/* Without a handler, expat would drop the entity's properties in silence. */
static int refuse_entity(XML_Parser parser, const char *scope, const char *base, const char *system,
                         const char *public)
{
    (void)scope, (void)base, (void)public;
    xml_file *file = XML_GetUserData(parser);
    file->failed =
        !error_set(file->err, "the external entity %s is not read; use xi:include", system);
    return XML_STATUS_ERROR;
}

static bool parse(xml_file *file, slice text)
{
    XML_SetUserData(file->parser, file);
    XML_SetElementHandler(file->parser, start_element, end_element);
    XML_SetCharacterDataHandler(file->parser, add_text);
    XML_SetExternalEntityRefHandler(file->parser, refuse_entity);
    if (XML_Parse(file->parser, (const char *)text.data, (int)text.length, XML_TRUE) ==
        XML_STATUS_OK)
        return true;
    if (!file->failed)
        error_fill(file->err, ERROR_GENERAL, 0, "%s",
                   XML_ErrorString(XML_GetErrorCode(file->parser)));
    file->err->kind = ERROR_GENERAL;
    return error_context(file->err, "%s, line %lu", file->path,
                         (unsigned long)XML_GetCurrentLineNumber(file->parser));
}

static bool read_file(load *whole, const char *path, error *err)
{
    if (whole->depth > INCLUDE_DEPTH_LIMIT || whole->includes++ > INCLUDE_COUNT_LIMIT)
        return error_set(err, "too many includes; does %s include itself?", path);
    buffer text = {0};
    xml_file file = {.whole = whole, .path = path, .err = err};
    bool done = read_local_file(path, FILE_LIMIT, &text, err);
    if (done && text.length > 0) {
        file.parser = XML_ParserCreate(NULL);
        whole->depth++;
        done = file.parser != NULL ? parse(&file, buffer_slice(&text)) : error_memory(err);
        whole->depth--;
        XML_ParserFree(file.parser);
    }
    buffer_free(&file.name);
    buffer_free(&file.value);
    buffer_free(&file.is_final);
    buffer_free(&text);
    return done;
}

bool config_xml_read(const char *path, property_handler handler, void *owner, error *err)
{
    return read_file(&(load){.handler = handler, .owner = owner}, path, err);
}
