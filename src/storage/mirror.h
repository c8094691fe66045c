/* A netCDF-3 file's mirror is an HDF5 file in memory with the same dimensions, variables and
 * attributes, as netCDF-4 would store them. So all that reads metadata serves both formats. Its
 * datasets hold no elements, but tell where those are in the real file. */
#ifndef CUDIST_MIRROR_H
#define CUDIST_MIRROR_H

#include "src/storage/h5.h"

#include <sys/stat.h>

struct mirrored {
    uint64_t offset;
    uint64_t
        record_bytes;   /* between indices of the first axis, if that is unlimited; otherwise 0 */
    struct stat status; /* of the file, when its header was read */
};

/* Unless `wanted` is null, it leaves out the variables of three or more axes that have another
 * name. A file may have hundreds, and none is a coordinate. */
bool mirror_open(const char *path, int descriptor, const char *wanted, hid_t *file,
                 struct error *error);

/* False for a dataset that is not in a mirror. */
bool mirror_locate(hid_t dataset, struct mirrored *place);

#endif
