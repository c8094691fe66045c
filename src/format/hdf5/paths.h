/* The paths of a file's objects by their addresses. libhdf5 would search the whole file for each.
 */
#pragma once

#include "src/core/map.h"
#include "src/format/format.h"
#include "src/format/hdf5/driver.h"

#include <hdf5.h>

/* What a `struct file` of this format has as its handle. */
struct h5_file {
    hid_t id;
    struct driver *driver; /* or null, for the library's own */
    bool is_netcdf;
    struct map paths; /* by the group that was searched and the address */
};

/* Where an object is in its file, which is also what a reference to it holds. */
uint64_t h5_address(hid_t object);

/* In the file of `near`, whose own group is searched first. Null if nothing is there. It lasts as
 * long as the file. */
const char *h5_path_at(const struct variable *near, uint64_t address);
