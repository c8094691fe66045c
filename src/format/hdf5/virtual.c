#include "src/format/hdf5/virtual.h"

#include "src/format/file.h"
#include "src/format/hdf5/library.h"

#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

enum { LONGEST_GAP = 32 }; /* in a numbered series of sources, that is noticed */

/* Any other trouble is left for opening the file to explain. */
static bool is_absent(const char *path)
{
    return access(path, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

/* Tries the places that the library tries, in its order. The caller frees the result. */
static char *locate_source(const char *virtual_file, const char *name)
{
    if (strcmp(name, ".") == 0)
        return text_copy(virtual_file);
    if (*name == '/' && !is_absent(name))
        return text_copy(name);
    const char *relative = *name == '/' ? strrchr(name, '/') + 1 : name;
    const char *prefixes = getenv("HDF5_VDS_PREFIX");
    char given[PATH_MAX], real[PATH_MAX] = "";
    snprintf(given, sizeof given, "%s", virtual_file);
    const char *origin = dirname(given);
    char *list = text_format("%s:${ORIGIN}:.:%s", prefixes ? prefixes : "",
                             realpath(virtual_file, real) ? dirname(real) : "");
    char *found = NULL;
    for (char *rest = list; rest && !found;) {
        const char *folder = strsep(&rest, ":");
        bool at_origin = strncmp(folder, "${ORIGIN}", 9) == 0;
        found =
            text_format("%s%s/%s", at_origin ? origin : "", folder + (at_origin ? 9 : 0), relative);
        if (!*folder || is_absent(found)) {
            free(found);
            found = NULL;
        }
    }
    free(list);
    return found;
}

/* One entry of the virtual dataset's own list. */
struct entry {
    const char *virtual_file, *field;
    hid_t creation;
    size_t number;
    bool numbered; /* its names hold %b, so it stands for a mapping per block */
};

static char *expand(ssize_t (*get)(hid_t, size_t, char *, size_t), struct entry *entry,
                    uint64_t block)
{
    char pattern[PATH_MAX] = "", *name;
    size_t length;
    FILE *stream = must_have(open_memstream(&name, &length));
    get(entry->creation, entry->number, pattern, sizeof pattern);
    for (const char *at = pattern; *at; at++) {
        bool escaped = *at == '%' && at[1];
        at += escaped;
        if (escaped && *at == 'b') {
            fprintf(stream, "%" PRIu64, block);
            entry->numbered = true;
        } else {
            fputc(*at, stream);
        }
    }
    return must_have(fclose(stream) == 0 ? name : NULL);
}

static struct mapping read_mapping(struct entry *entry, uint64_t block)
{
    char *name = expand(H5Pget_virtual_filename, entry, block);
    char *located = locate_source(entry->virtual_file, name);
    if (located)
        free(name);
    return (struct mapping){
        .file = located ? located : name,
        .dataset = expand(H5Pget_virtual_dsetname, entry, block),
        .field = entry->field,
        .found = located != NULL,
        .in_array = H5Pget_virtual_vspace(entry->creation, entry->number),
        .in_source = H5Pget_virtual_srcspace(entry->creation, entry->number),
    };
}

static void free_mapping(struct mapping *mapping)
{
    free(mapping->file);
    free(mapping->dataset);
    h5_close(mapping->in_array);
    h5_close(mapping->in_source);
}

/* Along its one axis without limit, a selection takes `block` indices in every `stride`. */
struct endless {
    int axis; /* negative if the selection has limits */
    hsize_t start[MAX_NDIM], stride[MAX_NDIM], count[MAX_NDIM], block[MAX_NDIM];
};

static struct endless endless_of(hid_t space)
{
    struct endless slab = {.axis = -1};
    if (H5Sget_select_type(space) == H5S_SEL_HYPERSLABS && H5Sis_regular_hyperslab(space) > 0 &&
        H5Sget_regular_hyperslab(space, slab.start, slab.stride, slab.count, slab.block) >= 0)
        for (int d = 0; d < H5Sget_simple_extent_ndims(space); d++)
            if (slab.count[d] == H5S_UNLIMITED || slab.block[d] == H5S_UNLIMITED)
                slab.axis = d;
    /* One endless block is the same as endless blocks of one. */
    if (slab.axis >= 0 && slab.block[slab.axis] == H5S_UNLIMITED)
        slab.block[slab.axis] = slab.stride[slab.axis] = 1;
    return slab;
}

static uint64_t indices_below(const struct endless *slab, uint64_t end)
{
    const int d = slab->axis;
    uint64_t span = end - MIN(end, slab->start[d]);
    return span / slab->stride[d] * slab->block[d] + MIN(span % slab->stride[d], slab->block[d]);
}

/* Selects only `indices` along the endless axis, from the start of block number `first` on. */
static void select_indices(hid_t space, struct endless slab, uint64_t first, uint64_t indices)
{
    const int d = slab.axis;
    uint64_t rest = indices % slab.block[d];
    H5Sselect_none(space);
    slab.start[d] += first * slab.stride[d];
    slab.count[d] = indices / slab.block[d];
    if (slab.count[d] > 0)
        H5Sselect_hyperslab(space, H5S_SELECT_SET, slab.start, slab.stride, slab.count, slab.block);
    slab.start[d] += slab.count[d] * slab.stride[d];
    slab.count[d] = 1;
    slab.block[d] = rest;
    if (rest > 0)
        H5Sselect_hyperslab(space, H5S_SELECT_OR, slab.start, slab.stride, slab.count, slab.block);
}

/* Cuts both selections to what the source holds now. */
static bool limit_to_source(struct mapping *mapping, const struct endless *in_array,
                            struct error *error)
{
    struct endless in_source = endless_of(mapping->in_source);
    struct variable *source = mapping_open(mapping, error);
    bool ok = source && (in_source.axis >= 0 || FAIL(error, "its mappings are damaged"));
    if (ok) {
        /* The library's shape, since a virtual source may have no limit either. */
        hid_t space = source->layout.storage == STORAGE_VIRTUAL
                          ? H5Dget_space(source->handle)
                          : h5_space(&source->layout.shape, &source->layout.shape);
        uint64_t indices = indices_below(&in_source, h5_shape(space).size[in_source.axis]);
        select_indices(mapping->in_source, in_source, 0, indices);
        select_indices(mapping->in_array, *in_array, 0, indices);
        h5_close(space);
    }
    variable_close(source);
    return ok;
}

/* A file that cannot be opened counts as present, so that it is reported. */
static bool member_is_present(const struct mapping *mapping)
{
    struct error ignored;
    struct file *file = mapping->found ? file_open(NULL, mapping->file, &ignored) : NULL;
    const bool present =
        mapping->found && (!file || file_link(file, mapping->dataset, NULL) != LINK_ABSENT);
    file_close(file);
    return present;
}

/* A numbered series ends where LONGEST_GAP members in a row are absent. */
static bool list_series(struct entry *entry, const struct endless *in_array,
                        struct mappings *mappings, struct error *error)
{
    const size_t first = mappings->count;
    size_t members = 0; /* before the first absent one */
    bool gap = false;
    for (uint64_t block = 0; !gap && block <= members + LONGEST_GAP; block++) {
        struct mapping mapping = read_mapping(entry, block);
        select_indices(mapping.in_array, *in_array, block, in_array->block[in_array->axis]);
        mappings_add(mappings, &mapping);
        bool present = member_is_present(&mapping);
        gap = present && block > members;
        members += present && !gap;
    }
    if (gap || members == 0) {
        struct variable *absent = mapping_open(&mappings->mapping[first + members], error);
        if (absent)
            error_set(error, STATUS_FAILED, "its virtual sources changed while they were listed");
        variable_close(absent);
        return false;
    }
    while (mappings->count > first + members)
        free_mapping(&mappings->mapping[--mappings->count]);
    return true;
}

static bool list_entry(struct entry *entry, axis_mask *endless_axes, struct mappings *mappings,
                       struct error *error)
{
    struct mapping mapping = read_mapping(entry, 0);
    struct endless in_array = endless_of(mapping.in_array);
    if (in_array.axis >= 0)
        *endless_axes |= (axis_mask)1 << in_array.axis;
    if (in_array.axis >= 0 && entry->numbered) {
        free_mapping(&mapping);
        return list_series(entry, &in_array, mappings, error);
    }
    bool ok = (mapping.in_array >= 0 && mapping.in_source >= 0) ||
              FAIL(error, "its mappings cannot be read");
    ok = ok && (in_array.axis < 0 || limit_to_source(&mapping, &in_array, error));
    if (ok && H5Sget_select_npoints(mapping.in_array) != 0)
        mappings_add(mappings, &mapping);
    else
        free_mapping(&mapping);
    return ok;
}

static void set_extent(hid_t space, const struct box *shape)
{
    hid_t extent = h5_space(shape, shape);
    H5Sextent_copy(space, extent);
    h5_close(extent);
}

/* The smallest box around what is selected. False if nothing is. */
static bool find_bounds(hid_t space, struct box *bounds)
{
    hsize_t first[MAX_NDIM], last[MAX_NDIM];
    *bounds = h5_shape(space);
    if (H5Sget_select_type(space) == H5S_SEL_ALL)
        return true;
    if (H5Sget_select_bounds(space, first, last) < 0)
        return false;
    for (int d = 0; d < bounds->ndim; d++) {
        bounds->start[d] = first[d];
        bounds->size[d] = last[d] - first[d] + 1;
    }
    return true;
}

uint64_t virtual_fill(const struct variable *virtual, enum dtype type)
{
    hid_t creation = H5Dget_create_plist(virtual->handle);
    uint64_t fill = 0;
    H5Pget_fill_value(creation, h5_native(type), &fill);
    h5_close(creation);
    return element_load(type, &fill, 0);
}

bool mappings_list(struct variable *virtual, struct mappings *mappings, struct error *error)
{
    struct box *shape = &virtual->layout.shape;
    hid_t creation = H5Dget_create_plist(virtual->handle);
    axis_mask endless_axes = 0;
    size_t entries = 0;
    bool ok = H5Pget_virtual_count(creation, &entries) >= 0 ||
              FAIL_H5(error, "its mappings cannot be read");
    for (size_t i = 0; ok && i < entries; i++)
        ok = list_entry(&(struct entry){virtual->file->path, virtual->field, creation, i, false},
                        &endless_axes, mappings, error);
    h5_close(creation);

    struct mapping *end = mappings->mapping + mappings->count;
    for (int d = 0; d < shape->ndim; d++)
        if (axis_in(endless_axes, d))
            shape->size[d] = 0;
    for (struct mapping *mapping = mappings->mapping; ok && mapping < end; mapping++) {
        const struct box *bounds = &mapping->bounds;
        ok = (find_bounds(mapping->in_array, &mapping->bounds) && bounds->ndim == shape->ndim) ||
             FAIL(error, "its mappings are damaged");
        for (int d = 0; ok && d < shape->ndim; d++)
            if (axis_in(endless_axes, d))
                shape->size[d] = MAX(shape->size[d], bounds->start[d] + bounds->size[d]);
    }
    for (struct mapping *mapping = mappings->mapping; ok && endless_axes && mapping < end;
         mapping++)
        set_extent(mapping->in_array, shape);
    return ok;
}

void mappings_free(struct mappings *mappings)
{
    for (size_t i = 0; i < mappings->count; i++)
        free_mapping(&mappings->mapping[i]);
    free(mappings->mapping);
    *mappings = (struct mappings){0};
}

/* A mapping of "all" does not record what shape that was. If the source has grown along its first
 * axis since, the mapping still has the same elements at the source's start. */
static void select_start(struct mapping *mapping, const struct box *shape, uint64_t elements)
{
    struct box start = *shape;
    start.size[0] = elements / (box_count(shape) / shape->size[0]);
    if (box_congruent(&start, &mapping->bounds)) {
        h5_close(mapping->in_source);
        mapping->in_source = h5_space(shape, &start);
    }
}

bool mapping_fit(struct mapping *mapping, const struct box *shape, struct box *taken,
                 struct error *error)
{
    uint64_t elements = H5Sget_select_npoints(mapping->in_array);
    struct box bounds = *shape;
    bool fits = true;
    if (H5Sget_select_type(mapping->in_source) == H5S_SEL_ALL) {
        h5_close(mapping->in_source);
        mapping->in_source = h5_space(shape, shape);
        if (box_count(shape) > elements)
            select_start(mapping, shape, elements);
    } else {
        fits = find_bounds(mapping->in_source, &bounds) && bounds.ndim == shape->ndim;
        for (int d = 0; fits && d < shape->ndim; d++)
            fits = bounds.start[d] + bounds.size[d] <= shape->size[d];
        if (fits)
            set_extent(mapping->in_source, shape);
    }
    uint64_t selected = fits ? H5Sget_select_npoints(mapping->in_source) : 0;
    find_bounds(mapping->in_source, taken);
    return selected == elements ||
           FAIL(error, "its virtual source %s:%s is %s than its mapping", mapping->file,
                mapping->dataset, selected < elements ? "smaller" : "larger");
}
