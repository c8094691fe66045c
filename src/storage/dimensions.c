#include "src/storage/dimensions.h"

#include "src/storage/attribute.h"

#include <stdlib.h>

bool dimensions_is_scale(hid_t dataset)
{
    return attribute_starts_with(dataset, "CLASS", "DIMENSION_SCALE");
}

bool dimensions_is_bare(hid_t dataset)
{
    return attribute_starts_with(dataset, "NAME", BARE_DIMENSION);
}

/* The library's H5DS readers trust these attributes' types and lengths, and crash on others. */
hid_t dimensions_scale(hid_t dataset, int axis)
{
    if (axis > 0 || !dimensions_is_scale(dataset))
        return attribute_referent(dataset, "DIMENSION_LIST", axis);
    H5Iinc_ref(dataset);
    return dataset;
}

static char *unless_empty(char *text)
{
    if (text && *text)
        return text;
    free(text);
    return NULL;
}

static char *label_of(hid_t dataset, int axis)
{
    return unless_empty(attribute_text_at(dataset, "DIMENSION_LABELS", axis));
}

char *dimensions_name(hid_t dataset, int axis)
{
    hid_t scale = dimensions_scale(dataset, axis);
    if (scale < 0)
        return label_of(dataset, axis);
    char *path = h5_name(H5Iget_name, scale), *name = text_format("%s", basename(path));
    free(path);
    h5_close(scale);
    return unless_empty(name);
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
        char *name = dimensions_name(dataset, d), *label = label_of(dataset, d);
        if (name) {
            *found |= (axis_mask)(strcmp(name, word) == 0 || (label && strcmp(label, word) == 0))
                      << d;
            text_append(known, sizeof known, "%s%s", *known ? ", " : "; its dimensions are ", name);
        }
        free(label);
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
