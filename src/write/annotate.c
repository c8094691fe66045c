#include "src/write/annotate.h"

#include "src/format/file.h"

#include <stdlib.h>

static bool copy_if_there(const struct input *input, const char *name, struct new_variable *to,
                          struct error *error)
{
    struct error ignored;
    const struct attribute *attribute =
        input ? attribute_read(input->variable, name, &ignored) : NULL;
    return !attribute || new_attribute_copy(to, attribute, error);
}

bool annotate_values(struct new_variable *variable, const struct description *description,
                     struct error *error)
{
    return new_attribute_text(variable, "units", description->units, error) &&
           new_attribute_text(
               variable, "units_metadata",
               description->is_temperature_difference ? "temperature: difference" : NULL, error) &&
           copy_if_there(description->long_name_from, "long_name", variable, error) &&
           copy_if_there(description->calendar_from, "calendar", variable, error) &&
           (!description->has_standard_name ||
            copy_if_there(description->long_name_from, "standard_name", variable, error)) &&
           new_attribute_text(variable, "cell_methods", description->cell_methods, error);
}

/* The input's own text follows ours. */
static bool put_before(struct new_variable *root, struct variable *from, const char *name,
                       const char *text, const char *between, struct error *error)
{
    const char *old = attribute_text(from, name);
    const bool adds = old && *old && strcmp(old, text) != 0;
    char *both = text_format("%s%s%s", text, adds ? between : "", adds ? old : "");
    const bool ok = new_attribute_text(root, name, both, error);
    free(both);
    return ok;
}

/* Names that start with an underscore are netCDF's own. One that cannot be read is passed over. */
bool annotate_file(struct new_variable *root, const struct provenance *provenance,
                   struct error *error)
{
    struct variable *from =
        provenance->primary ? file_keep(provenance->primary->variable->file, "/") : NULL;
    struct error ignored;
    bool ok = put_before(root, from, "history", provenance->command_line, "\n", error) &&
              put_before(root, from, "source", PACKAGE_STRING, ", from ", error);
    for (size_t i = 0; ok && from && i < from->attributes; i++) {
        const char *name = from->attribute[i].name;
        if (*name != '_' && strcmp(name, "coordinates") != 0 && !map_get(&root->texts, name) &&
            attribute_read(from, name, &ignored))
            ok = new_attribute_copy(root, &from->attribute[i], error);
    }
    return ok;
}
