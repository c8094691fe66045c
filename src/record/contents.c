#include "src/record/contents.h"

#include "src/core/dtype.h"
#include "src/format/attribute.h"
#include "src/format/axes.h"
#include "src/format/file.h"

#include <stdlib.h>
#include <sys/param.h>

/* Text is part of the record, up to so many elements of a variable. */
enum { MOST_TEXTS = 1 << 24 };

/* Null for values that are neither numbers nor text. */
static json *values_record(const struct values *values)
{
    const bool are_texts = values->kind == VALUES_STRINGS || values->kind == VALUES_NAMES;
    if (!are_texts && (values->kind != VALUES_NUMBERS || values->type == LONG_DOUBLE))
        return NULL;
    json *map = json_map();
    json_put(map, "dtype", json_text(are_texts ? "string" : dtype_name(values->type)));
    json *list = json_put(map, "values", json_list());
    for (uint64_t i = 0; i < values->count; i++) {
        char *text = are_texts ? values_copy_text(values, i) : NULL;
        json_add(list, are_texts ? json_text(text ? text : "")
                                 : json_element(values->type,
                                                element_load(values->type, values->data, i)));
        free(text);
    }
    return map;
}

/* In the file's order. */
static json *attributes_record(struct variable *variable)
{
    json *map = json_map();
    struct error ignored;
    for (size_t position = 0; position < variable->attributes; position++) {
        const struct attribute *attribute = variable->attribute;
        while (attribute->position != position)
            attribute++;
        attribute = attribute_read(variable, attribute->name, &ignored);
        json *values = attribute ? values_record(&attribute->values) : NULL;
        char *name = values ? text_as_utf8(attribute->name) : NULL;
        if (values)
            json_put(map, name, values);
        free(name);
    }
    return map;
}

static bool put_texts(json *map, struct variable *variable, struct error *error)
{
    const struct box *shape = &variable->layout.shape;
    struct values values = {0};
    const bool ok = (box_count(shape) <= MOST_TEXTS ||
                     FAIL(error, "it has over %d texts or characters", MOST_TEXTS)) &&
                    variable->file->format->read_values(variable, shape, &values, error);
    json_put(map, "texts", ok ? values_record(&values) : NULL);
    json_put(map, "characters",
             json_count(variable->layout.text_varies ? 0 : variable->layout.item_bytes));
    values_free(&values);
    return ok || FAIL_WITHIN(error, "%s:%s", variable->file->path, variable->path);
}

static bool add_variable(json *list, const char *name, struct variable *variable,
                         struct error *error)
{
    const struct layout *layout = &variable->layout;
    const size_t mark = strlen(NOT_A_COORDINATE);
    json *map = json_add(list, json_map());
    json_put(map, "name",
             json_text(name + (strncmp(name, NOT_A_COORDINATE, mark) == 0 ? mark : 0)));
    json_put(map, "dtype",
             json_text(layout->is_text                              ? "string"
                       : layout->numeric && !variable->fields.count ? dtype_name(layout->type)
                                                                    : NULL));
    json *shape = json_put(map, "shape", json_list()),
         *dimensions = json_put(map, "dimensions", json_list());
    for (int d = 0; d < layout->shape.ndim; d++) {
        json_add(shape, json_count(layout->is_text ? layout->shape.size[d]
                                                   : MAX(layout->shape.size[d],
                                                         axis_dimension_length(variable, d))));
        json_add(dimensions, json_text(axis_name(variable, d)));
    }
    json_put(map, "chunks",
             layout->chunk.ndim ? json_sizes(layout->chunk.size, layout->chunk.ndim) : NULL);
    json_put(map, "attributes", attributes_record(variable));
    return !layout->is_text || put_texts(map, variable, error);
}

bool record_contents(json *record, const char *path, const char *group, struct error *error)
{
    struct file *file = file_open(NULL, path, error);
    struct variable *owner = file ? variable_open(file, group, NULL, NULL) : NULL;
    struct text_list names = {0};
    bool ok = file &&
              ((owner && owner->kind == VARIABLE_GROUP) ||
               FAIL(error, "%s has no group %s", path, group)) &&
              owner->file->format->list(owner, &names, error);
    json *variables = json_put(record, "variables", json_list()),
         *groups = json_put(record, "groups", json_list());
    json_put(record, "attributes", ok ? attributes_record(owner) : NULL);
    for (size_t i = 0; ok && i < names.count; i++) {
        char *within = path_within(group, names.text[i]);
        struct variable *variable = variable_open(file, within, NULL, error);
        ok = variable || FAIL_WITHIN(error, "%s:%s", path, within);
        if (ok && variable->kind == VARIABLE_GROUP)
            json_add(groups, json_text(names.text[i]));
        else if (ok && variable->kind == VARIABLE_ARRAY && !variable->is_bare)
            ok = add_variable(variables, names.text[i], variable, error);
        variable_close(variable);
        free(within);
    }
    text_list_free(&names);
    variable_close(owner);
    file_close(file);
    return ok;
}
