#include "src/storage/annotate.h"

#include <stdlib.h>

static bool put_unless_null(hid_t object, const char *name, const char *text)
{
    return !text || attribute_put_text(object, name, text);
}

static bool copy_unless_null(const struct input *input, const char *name, hid_t to)
{
    return !input || attribute_copy(input->dataset.id, name, to);
}

bool annotate_values(hid_t dataset, const struct description *description)
{
    return put_unless_null(dataset, "units", description->units) &&
           put_unless_null(dataset, "units_metadata",
                           description->is_temperature_difference ? "temperature: difference"
                                                                  : NULL) &&
           copy_unless_null(description->long_name_from, "long_name", dataset) &&
           copy_unless_null(description->calendar_from, "calendar", dataset) &&
           (!description->has_standard_name ||
            copy_unless_null(description->long_name_from, "standard_name", dataset)) &&
           put_unless_null(dataset, "cell_methods", description->cell_methods);
}

/* Names that start with an underscore are netCDF's own. One that cannot be read is passed over. */
static herr_t copy_global(hid_t from, const char *name, const H5A_info_t *info, void *to)
{
    (void)info;
    if (*name != '_' && strcmp(name, "coordinates") != 0 && !attribute_is_structural(name) &&
        H5Aexists(*(hid_t *)to, name) == 0)
        attribute_copy(from, name, *(hid_t *)to);
    return 0;
}

/* The input's own text follows ours. */
static bool put_before(hid_t file, hid_t root, const char *name, const char *text,
                       const char *between)
{
    char *old = root >= 0 ? attribute_text(root, name) : NULL;
    const bool adds = old && *old && strcmp(old, text) != 0;
    char *both = text_format("%s%s%s", text, adds ? between : "", adds ? old : "");
    bool ok = attribute_put_text(file, name, both);
    free(both);
    free(old);
    return ok;
}

bool annotate_file(hid_t file, const struct origin *origin)
{
    hid_t root =
        origin->lead ? H5Gopen2(origin->lead->dataset.id, "/", H5P_DEFAULT) : H5I_INVALID_HID;
    bool ok = put_before(file, root, "history", origin->command_line, "\n") &&
              put_before(file, root, "source", PACKAGE_STRING, ", from ");
    if (ok && root >= 0)
        H5Aiterate2(root, H5_INDEX_NAME, H5_ITER_INC, NULL, copy_global, &file);
    h5_close(root);
    return ok;
}
