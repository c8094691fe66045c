#include "src/cf/related.h"

#include "src/cf/clock.h"
#include "src/cf/date_keys.h"
#include "src/format/attribute.h"
#include "src/format/axes.h"
#include "src/format/file.h"

#include <stdlib.h>

/* HDF5 has no "..", which the CF conventions allow at the start of a path. Gives what follows those
 * steps, and takes them in the path of a variable. */
static const char *go_up(const char *name, char *path)
{
    for (; strncmp(name, "../", 3) == 0 || strncmp(name, "./", 2) == 0;
         name = strchr(name, '/') + 1)
        if (name[1] == '.' && strrchr(path, '/'))
            *strrchr(path, '/') = '\0';
    return name;
}

struct variable *related_dimension(struct variable *owner, const char *name)
{
    char *own = text_copy(owner->path);
    struct variable *found = NULL;
    name = go_up(name, own);
    for (char *slash; *name && !found && (slash = strrchr(own, '/'));) {
        *slash = '\0';
        char *shown = *name == '/' ? text_copy(name) : path_within(own, name),
             *path = file_stored_path(owner->file, shown);
        found = file_keep(owner->file, path);
        free(path);
        free(shown);
    }
    free(own);
    return found && found->kind == VARIABLE_ARRAY ? found : NULL;
}

struct variable *related_variable(struct variable *owner, const char *name)
{
    struct variable *found = related_dimension(owner, name);
    return found && !found->is_bare ? found : NULL;
}

char *related_of_role(struct variable *variable, enum role role)
{
    struct text_list names = text_words(attribute_text(variable, "coordinates"), " ");
    char *found = NULL;
    for (size_t i = 0; !found && i < names.count; i++) {
        struct variable *other = related_variable(variable, names.text[i]);
        if (other && other->layout.numeric && role_of_variable(other, names.text[i]) == role)
            found = text_copy(names.text[i]);
    }
    text_list_free(&names);
    return found;
}

const char *units_of_coordinate(struct variable *variable)
{
    const char *units = attribute_text(variable, "units");
    return variable && units && texts_equal(units, date_key_units(basename(variable->path))) &&
                   variable->layout.type == DTYPE_INT32
               ? NULL
               : units;
}

bool holds_dates(struct variable *variable)
{
    const char *units = units_of_coordinate(variable);
    return units && units_are_dates(units);
}

struct text_list related_coordinates(struct variable *variable)
{
    struct variable *group = variable_group(variable);
    struct text_list names = text_words(attribute_text(variable, "coordinates"), " "),
                     shared = text_words(attribute_text(group, "coordinates"), " ");
    for (size_t i = 0; i < shared.count; i++) {
        struct variable *listed = related_variable(variable, shared.text[i]);
        if (holds_dates(listed) && listed->layout.shape.ndim == 0)
            text_list_add(&names, "%s", shared.text[i]);
    }
    text_list_free(&shared);
    variable_close(group);
    return names;
}

struct variable *related_times_of_bounds(struct variable *variable)
{
    struct variable *times = variable->is_dimension ? NULL : axis_dimension(variable, 0);
    const char *name =
        attribute_text(times, attribute_exists(times, "bounds") ? "bounds" : "climatology");
    return name && holds_dates(times) &&
                   variables_are_one(related_variable(variable, name), variable)
               ? times
               : NULL;
}

const char *calendar_of(struct variable *variable)
{
    if (!variable)
        return NULL;
    if (!attribute_exists(variable, "calendar") && attribute_exists(variable, "month_lengths"))
        return "defined by month_lengths";
    const char *name = attribute_text(variable, "calendar");
    name = name ? name : calendar_of(related_times_of_bounds(variable));
    name = name ? name : attribute_text(variable, "calendar_type");
    name = name ? name : attribute_text(file_keep(variable->file, "/"), "config_calendar_type");
    return name ? name : attribute_text(file_keep(variable->file, "/"), "calendar");
}

enum role role_of_variable(struct variable *variable, const char *name)
{
    return role_of(&(struct role_evidence){
        name, units_of_coordinate(variable), attribute_text(variable, "standard_name"),
        attribute_text(variable, "axis"), attribute_text(variable, "positive")});
}
