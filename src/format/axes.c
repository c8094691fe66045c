#include "src/format/axes.h"

#include "src/format/attribute.h"
#include "src/format/file.h"

#include <stdlib.h>

/* NeXus lists a signal's coordinates on its group, or in older files on the signal itself, with
 * colons or commas between. The edges of bins are none. */
static void find_nexus_axes(struct variable *variable)
{
    struct variable *group = variable_group(variable);
    const char *names = texts_equal(attribute_text(group, "signal"), basename(variable->path))
                            ? attribute_text(group, "axes")
                            : NULL;
    if (!names && attribute_exists(variable, "signal"))
        names = attribute_text(variable, "axes");
    struct text_list words = text_words(names, " :,");
    for (int d = 0; group && d < variable->layout.shape.ndim && (size_t)d < words.count; d++) {
        char *path = path_within(group->path, words.text[d]);
        struct variable *coordinate =
            variable->axis[d].dimension ? NULL : file_keep(variable->file, path);
        if (coordinate && coordinate->layout.shape.ndim == 1 &&
            *coordinate->layout.shape.size == variable->layout.shape.size[d])
            variable->axis[d].dimension = coordinate;
        free(path);
    }
    text_list_free(&words);
    variable_close(group);
}

static const struct variable_axis *axis_of(struct variable *variable, int axis)
{
    if (variable->axis)
        return &variable->axis[axis];
    variable->axis = allocate(MAX_NDIM, sizeof *variable->axis);
    variable->file->format->name_axes(variable);
    for (int d = 0; d < variable->layout.shape.ndim; d++) {
        const char *path = variable->axis[d].dimension_path;
        variable->axis[d].dimension = d == 0 && variable->is_dimension ? variable
                                      : path ? file_keep(variable->file, path)
                                             : NULL;
    }
    if (!variable->is_dimension)
        find_nexus_axes(variable);
    return &variable->axis[axis];
}

struct variable *axis_dimension(struct variable *variable, int axis)
{
    return axis_of(variable, axis)->dimension;
}

const char *axis_label(struct variable *variable, int axis)
{
    return axis_of(variable, axis)->label;
}

const char *axis_name(struct variable *variable, int axis)
{
    const struct variable *dimension = axis_dimension(variable, axis);
    return dimension ? basename(dimension->path) : axis_label(variable, axis);
}

uint64_t axis_dimension_length(struct variable *variable, int axis)
{
    struct variable *dimension = axis_dimension(variable, axis);
    if (dimension && dimension->dimension_length == 0 && dimension->file->format->dimension_length)
        dimension->dimension_length = dimension->file->format->dimension_length(dimension);
    return dimension ? dimension->dimension_length : 0;
}
