/* What every use of libhdf5 needs. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/core/memory.h"
#include "src/core/text.h"

#include <hdf5.h>

#if !H5_VERSION_GE(1, 12, 0)
#define H5Treclaim H5Dvlen_reclaim
#define H5Sencode2(space, code, bytes, access) H5Sencode(space, code, bytes)
#endif

/* As formats_enter and formats_leave. A parallel HDF5 that finds MPI running shuts down in
 * MPI_Finalize, where it crashes on a file that failed to close. */
void h5_enter(void);
void h5_leave(void);

struct phrase h5_version(void);

/* The lock of lock.h, for calls that may fail on a worker's thread. */
void h5_lock(void);
void h5_unlock(void);

/* Closes any kind of identifier, and ignores one that is not positive. */
void h5_close(hid_t id);

/* Like FAIL, with the library's reason added. Use it before any other call to the library. */
#define FAIL_H5(error, ...) (h5_take_reason(error), FAIL_WITHIN(error, __VA_ARGS__))
void h5_take_reason(struct error *error);

/* The type of an element in memory. Do not close it. */
hid_t h5_native(enum dtype type);

/* A dataspace of the size of `outer`, with `part` selected. */
hid_t h5_space(const struct box *outer, const struct box *part);

/* A null dataspace has the shape 0. */
struct box h5_shape(hid_t space);

void h5_sizes(const uint64_t *from, int ndim, hsize_t to[MAX_NDIM]);

/* What H5Iget_name or one of its kind gives. The caller frees it. */
char *h5_name(ssize_t (*get)(hid_t, char *, size_t), hid_t id);

/* How cudist opens and creates files. Do not close it. */
hid_t h5_file_access(void);

/* A file's metadata cache starts with this size and keeps it. Left to itself it would grow with the
 * number of chunks, to many times its nominal size. */
#define METADATA_CACHE_BYTES (2 * MIB)
void h5_resize_metadata_cache(hid_t object, size_t bytes);
