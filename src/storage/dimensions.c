#include "src/storage/dimensions.h"

#include "src/core/memory.h"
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

struct object_name {
    hobj_ref_t address;
    size_t order; /* of several links to one object, the first gives the name */
    char *path;
};

static int by_address(const void *a, const void *b)
{
    const struct object_name *x = a, *y = b;
    return (x->address > y->address) - (x->address < y->address);
}

static int by_address_and_order(const void *a, const void *b)
{
    const struct object_name *x = a, *y = b;
    return x->address != y->address ? by_address(a, b)
                                    : (x->order > y->order) - (x->order < y->order);
}

static herr_t list_object(hid_t root, const char *path, const H5L_info_t *info, void *data)
{
    struct object_names *names = data;
    struct object_name entry = {.order = names->count};
    if (info->type == H5L_TYPE_HARD && H5Rcreate(&entry.address, root, path, H5R_OBJECT, -1) >= 0) {
        entry.path = text_format("%s", path);
        names->entry = array_with_room(names->entry, names->count, sizeof entry);
        names->entry[names->count++] = entry;
    }
    return 0;
}

static char *path_of(hid_t object, struct object_names *names)
{
    struct object_name wanted = {0};
    const struct object_name *found = NULL;
    if (names && !names->listed) {
        H5Lvisit(names->file, H5_INDEX_NAME, H5_ITER_INC, list_object, names);
        if (names->count > 0)
            qsort(names->entry, names->count, sizeof wanted, by_address_and_order);
        names->listed = true;
    }
    if (names && names->count > 0 && H5Rcreate(&wanted.address, object, ".", H5R_OBJECT, -1) >= 0)
        found = bsearch(&wanted, names->entry, names->count, sizeof wanted, by_address);
    while (found && found > names->entry && found[-1].address == wanted.address)
        found--;
    return found ? text_format("%s", found->path) : h5_name(H5Iget_name, object);
}

void object_names_free(struct object_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->entry[i].path);
    free(names->entry);
}

char *dimensions_name(hid_t dataset, int axis, struct object_names *names)
{
    hid_t scale = dimensions_scale(dataset, axis);
    if (scale < 0)
        return label_of(dataset, axis);
    char *path = path_of(scale, scale == dataset ? NULL : names);
    char *name = text_format("%s", basename(path));
    free(path);
    h5_close(scale);
    return unless_empty(name);
}

static bool find_axis(hid_t dataset, int ndim, const char *word, axis_mask *found,
                      struct error *error)
{
    char *end, known[1024] = "";
    long index = strtol(word, &end, 10);
    *found = 0;
    if (end > word && !*end) {
        if (index < -ndim || index >= ndim)
            return FAIL_USAGE(error, "--axis %s is out of range for %d axes", word, ndim);
        *found = (axis_mask)1 << (index < 0 ? index + ndim : index);
        return true;
    }
    for (int d = 0; d < ndim; d++) {
        char *name = dimensions_name(dataset, d, NULL), *label = label_of(dataset, d);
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

bool dimensions_select(hid_t dataset, int ndim, const char *list, axis_mask *axes,
                       struct error *error)
{
    char *copy = text_format("%s", list), *rest = copy;
    bool ok = true;
    *axes = 0;
    while (ok && rest) {
        const char *word = strsep(&rest, ",");
        axis_mask axis;
        word += strspn(word, " ");
        ok = find_axis(dataset, ndim, word, &axis, error) &&
             (!(*axes & axis) || FAIL_USAGE(error, "--axis names axis %s twice", word));
        *axes |= axis;
    }
    free(copy);
    return ok;
}
