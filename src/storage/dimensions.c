#include "src/storage/dimensions.h"

#include "src/storage/attribute.h"

#include <hdf5_hl.h>
#include <stdlib.h>

bool dimensions_is_scale(hid_t dataset)
{
    return attribute_starts_with(dataset, "CLASS", "DIMENSION_SCALE");
}

static herr_t keep_scale(hid_t dataset, unsigned axis, hid_t scale, void *kept)
{
    (void)dataset, (void)axis;
    H5Iinc_ref(scale);
    *(hid_t *)kept = scale;
    return 1;
}

hid_t dimensions_scale(hid_t dataset, int axis)
{
    hid_t scale = H5I_INVALID_HID;
    if (axis == 0 && dimensions_is_scale(dataset))
        keep_scale(dataset, 0, dataset, &scale);
    else if (H5Aexists(dataset, "DIMENSION_LIST") > 0)
        H5DSiterate_scales(dataset, axis, NULL, keep_scale, &scale);
    return scale;
}

char *dimensions_name(hid_t dataset, int axis)
{
    hid_t scale = dimensions_scale(dataset, axis);
    char label[256] = "", *name = NULL;
    if (scale >= 0) {
        char *path = h5_name(H5Iget_name, scale);
        if (*path)
            name = text_format("%s", basename(path));
        free(path);
        h5_close(scale);
    } else if (H5DSget_label(dataset, axis, label, sizeof label) > 0) {
        name = text_format("%s", label);
    }
    return name;
}

static bool find_axis(hid_t dataset, int rank, const char *word, axis_mask *found,
                      struct error *error)
{
    char *end, known[1024] = "";
    long index = strtol(word, &end, 10);
    *found = 0;
    if (end > word && !*end) {
        if (index < -rank || index >= rank)
            return FAIL_USAGE(error, "--axis %s is out of range for %d axes", word, rank);
        *found = (axis_mask)1 << (index < 0 ? index + rank : index);
        return true;
    }
    for (int d = 0; d < rank; d++) {
        char *name = dimensions_name(dataset, d);
        if (name) {
            *found |= (axis_mask)(strcmp(name, word) == 0) << d;
            text_append(known, sizeof known, "%s%s", *known ? ", " : "; its dimensions are ", name);
        }
        free(name);
    }
    if (*found & (*found - 1))
        return FAIL_USAGE(error, "--axis: several axes are called '%s'; give an index", word);
    return *found || FAIL_USAGE(error, "--axis: it has no dimension '%s'%s", word,
                                *known ? known : "; its axes have no names, so give indices");
}

bool dimensions_select(hid_t dataset, int rank, const char *list, axis_mask *axes,
                       struct error *error)
{
    char *copy = text_format("%s", list), *rest = copy;
    bool ok = true;
    *axes = 0;
    while (ok && rest) {
        const char *word = strsep(&rest, ",");
        axis_mask axis;
        word += strspn(word, " ");
        ok = find_axis(dataset, rank, word, &axis, error) &&
             (!(*axes & axis) || FAIL_USAGE(error, "--axis names axis %s twice", word));
        *axes |= axis;
    }
    free(copy);
    return ok;
}
