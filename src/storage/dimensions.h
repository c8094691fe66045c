/* netCDF's dimensions, which are HDF5's dimension scales. */
#ifndef CUDIST_DIMENSIONS_H
#define CUDIST_DIMENSIONS_H

#include "src/storage/h5.h"

/* What netCDF puts in the NAME of a dimension that has no coordinate variable. */
#define BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable."

/* What netCDF puts before the name of a variable that has a dimension's name without being its
 * coordinate. */
#define NOT_A_COORDINATE "_nc4_non_coord_"

bool dimensions_is_scale(hid_t dataset);
bool dimensions_is_bare(hid_t dataset);

/* The scale of an axis, or a negative identifier. A scale is its own. The caller closes it. */
hid_t dimensions_scale(hid_t dataset, int axis);

/* The names of a file's objects by address, listed at first use. Without it, the library searches
 * the whole file for the name of each scale. */
struct object_names {
    hid_t file;
    bool listed;
    struct object_name *entry;
    size_t count;
};

void object_names_free(struct object_names *names);

/* An object's path, without the slash in front if `names` has it. Those may be null. The caller
 * frees it. */
char *object_names_find(struct object_names *names, hid_t object);

/* The name of an axis, from its scale or its label, or NULL. The caller frees it. `names` is null,
 * or for the dataset's file. */
char *dimensions_name(hid_t dataset, int axis, struct object_names *names);

/* HDF5's label of an axis, or NULL. The caller frees it. */
char *dimensions_label(hid_t dataset, int axis);

/* The length that netCDF gives an unlimited dimension: that of the longest variable along it. 0 if
 * the axis has no dimension of netCDF's. */
uint64_t dimensions_length(hid_t dataset, int axis);

#endif
