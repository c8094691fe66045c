/* HDF5's attributes, and the dimension scales that some of them describe. */
#pragma once

#include "src/format/format.h"

/* What netCDF puts in the NAME of a dimension that has no coordinate variable. */
#define BARE_DIMENSION "This is a netCDF dimension but not a netCDF variable."

/* Names a variable's attributes, but for those with which HDF5 and netCDF describe the file's
 * structure. From those it sets `is_dimension`, `is_bare` and `is_netcdf`. */
bool h5_list_attributes(struct variable *variable, struct error *error);

/* These are members of `struct format`. */
bool h5_read_attribute(struct variable *variable, struct attribute *attribute, struct error *error);
void h5_name_axes(struct variable *variable);
uint64_t h5_dimension_length(struct variable *dimension);
