#include "src/storage/pairing.h"

#include "src/storage/attribute.h"
#include "src/storage/dimensions.h"

#include <stdlib.h>

/* Frees the texts, of which a null one agrees with anything. */
static char *differing(const char *what, char *first, char *second)
{
    char *doubt = first && second && strcmp(first, second) != 0
                      ? text_format("%s %s in the first and %s in the second", what, first, second)
                      : NULL;
    free(first);
    free(second);
    return doubt;
}

static bool read_coordinate(hid_t scale, uint64_t index, double *value)
{
    const struct box one = {1, {index}, {1}};
    hid_t space = H5Dget_space(scale);
    struct box shape = h5_shape(space);
    h5_close(space);
    if (shape.rank != 1 || index >= *shape.size)
        return false;
    hid_t stored = h5_space(&shape, &one), memory = h5_space(&one, &one);
    bool ok = H5Dread(scale, H5T_NATIVE_DOUBLE, memory, stored, H5P_DEFAULT, value) >= 0;
    h5_close(memory);
    h5_close(stored);
    return ok;
}

/* To six digits, so that float32 and float64 copies of a coordinate agree. */
static char *coordinate_range(const struct input *input, int axis)
{
    uint64_t start = input->region.start[axis], last = start + input->region.size[axis] - 1;
    hid_t scale = dimensions_scale(input->dataset, axis);
    double ends[2];
    bool known = scale >= 0 && !dimensions_is_bare(scale) &&
                 read_coordinate(scale, start, &ends[0]) && read_coordinate(scale, last, &ends[1]);
    h5_close(scale);
    return known ? text_format("%g to %g", ends[0], ends[1]) : NULL;
}

char *pairing_doubt(const struct input *a, const struct input *b, bool same_units)
{
    char *doubt = NULL;
    for (int d = 0; !doubt && d < a->region.rank; d++) {
        char *what = text_format("axis %d is", d);
        doubt = differing(what, dimensions_name(a->dataset, d), dimensions_name(b->dataset, d));
        if (!doubt)
            doubt = differing(what, coordinate_range(a, d), coordinate_range(b, d));
        free(what);
    }
    if (!doubt && same_units)
        doubt = differing("the units are", attribute_text(a->dataset, "units"),
                          attribute_text(b->dataset, "units"));
    return doubt;
}
