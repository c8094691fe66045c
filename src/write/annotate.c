#include "src/write/annotate.h"

#include "src/write/copier.h"

#include <stdlib.h>

static bool copy_if_there(const struct input *input, const char *name, struct new_variable *to,
                          struct error *error)
{
    struct error ignored;
    const struct attribute *attribute =
        input ? attribute_read(input->variable, name, &ignored) : NULL;
    return !attribute || new_attribute_copy(to, attribute, error);
}

/* These tell of the input's own elements or of their range, or are written anew. */
#define NO_LONGER_TRUE                                                                             \
    STORAGE_ATTRIBUTES                                                                             \
    " units units_metadata cell_methods long_name standard_name calendar "                         \
    "flag_values flag_masks flag_meanings quantization quantization_nsb "                          \
    "quantization_nsd least_significant_digit "                                                    \
    "number_of_significant_digits _QuantizeBitRoundNumberOfSignificantBits "                       \
    "_QuantizeBitGroomNumberOfSignificantDigits "                                                  \
    "_QuantizeGranularBitRoundNumberOfSignificantDigits _ChunkSizes _Encoding dtype"

bool annotate_values(struct new_variable *variable, const struct description *description,
                     struct error *error)
{
    return (!description->keeps_attributes ||
            copier_copy_attributes(description->long_name_from->variable, variable, NO_LONGER_TRUE,
                                   error)) &&
           new_attribute_text(variable, "units", description->units, error) &&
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

bool annotate_history(struct new_variable *root, struct variable *from, const char *command_line,
                      struct error *error)
{
    return new_attribute_number(root, "cudist_format", DTYPE_INT32, OUTPUT_FORMAT, error) &&
           put_before(root, from, "history", command_line, "\n", error) &&
           put_before(root, from, "source", PACKAGE_STRING, ", from ", error);
}

/* The variable holds a character, so that the result stays the file's only numeric dataset. */
bool annotate_rounding(struct new_variable *variable, int bits, struct error *error)
{
    static const char name[] = "quantization_info_bitround";
    const struct layout layout = layout_of_texts(1, &(struct box){0});
    char *path = text_format("%.*s%s", (int)(basename(variable->path) - variable->path),
                             variable->path, name);
    struct new_variable *method = NULL;
    const bool ok = (new_file_has(variable->file, path) ||
                     ((method = new_variable_create(variable->file, path, &layout, false, error)) &&
                      new_attribute_text(method, "algorithm", "bitround", error) &&
                      new_attribute_text(method, "implementation",
                                         PACKAGE_NAME " version " PACKAGE_VERSION, error))) &&
                    new_attribute_text(variable, "quantization", name, error) &&
                    new_attribute_number(variable, "quantization_nsb", DTYPE_INT32, bits, error);
    free(path);
    return ok;
}

/* Names that start with an underscore are netCDF's own. One that cannot be read is passed over. */
bool annotate_file(struct new_variable *root, struct variable *from, const char *command_line,
                   struct error *error)
{
    struct error ignored;
    bool ok = !command_line || annotate_history(root, from, command_line, error);
    for (size_t i = 0; ok && from && i < from->attributes; i++) {
        const char *name = from->attribute[i].name;
        if (*name != '_' && strcmp(name, "coordinates") != 0 && !map_get(&root->texts, name) &&
            attribute_read(from, name, &ignored))
            ok = new_attribute_copy(root, &from->attribute[i], error);
    }
    return ok;
}
