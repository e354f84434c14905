#include "transfer/dataset/columns.h"

#include "format/names.h"
#include "transfer/settings/settings.h"

static bool add_string(schema *columns, const char *name, error *err)
{
    return schema_add(columns, &(field){.name = name, .type = TYPE_STRING}, err);
}

static bool pick(const dataset_shape *shape, const text_list *names, schema *columns, error *err)
{
    bool done = true;
    for (size_t i = 0; done && i < names->count; i++) {
        size_t index = names_find(&shape->columns, names->items[i]);
        if (!shape->named)
            done = add_string(columns, names->items[i], err);
        else if (index == NO_COLUMN)
            done = error_set(err, "the files have no column %s", names->items[i]);
        else
            done = schema_add(columns, &shape->columns.fields[index], err);
    }
    return done;
}

bool files_choose_columns(const run *this_run, const dataset *files, schema *columns, error *err)
{
    const char *list = option_text(this_run->options, OPTION_COLUMNS);
    dataset_shape shape = {0};
    text_list names = {0};
    if (files->count == 0)
        return error_set(err, "there are no files with rows");
    bool done = dataset_describe(files, &shape, err);
    const dataset_file *first = &files->files[0];
    for (size_t i = first->outer_keys; done && i < first->keys.count; i++) {
        if (schema_find(&shape.columns, first->keys.items[i]) == NO_COLUMN)
            done = add_string(&shape.columns, first->keys.items[i], err);
    }
    done = done && (list == NULL ? schema_copy(columns, &shape.columns, err)
                                 : text_list_split(&names, &columns->memory, list, ',', err) &&
                                       pick(&shape, &names, columns, err));
    for (size_t i = 0; i < columns->count; i++) {
        columns->fields[i].required = false;
        if (columns->fields[i].jdbc == 0)
            columns->fields[i].jdbc = type_usual_jdbc(columns->fields[i].type);
    }
    schema_free(&shape.columns);
    return done && settings_map_columns(this_run, columns, err);
}
