/* What every use of libhdf5 needs. */
#ifndef CUDIST_H5_H
#define CUDIST_H5_H

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/core/text.h"

#include <hdf5.h>

#if !H5_VERSION_GE(1, 12, 0)
#define H5Treclaim H5Dvlen_reclaim
#define H5Sencode2(space, code, bytes, access) H5Sencode(space, code, bytes)
#endif

/* Call once, before any other function of this folder and before MPI starts. A parallel HDF5 that
 * finds MPI running shuts down in MPI_Finalize, where it crashes on a file that failed to close. */
void h5_start(void);

struct phrase h5_version(void);

/* Most builds of the library are not thread-safe. While a pipeline runs, hold this lock. A
 * thread that holds it may take it again. */
void h5_lock(void);
void h5_unlock(void);

/* Closes any kind of identifier, and ignores one that is not positive. */
void h5_close(hid_t id);

/* Like FAIL, with the library's reason added. Use it before any other call to the library. */
#define FAIL_H5(error, ...) (h5_take_reason(error), FAIL_WITHIN(error, __VA_ARGS__))
void h5_take_reason(struct error *error);

/* The type of an element in memory. Do not close it. */
hid_t h5_native(enum dtype type);

/* A dataspace of the size of `frame`, with `part` selected. */
hid_t h5_space(const struct box *frame, const struct box *part);

/* A dataspace of this shape, which may grow along the `unlimited` axes. */
hid_t h5_unlimited_space(const struct box *shape, axis_mask unlimited);

void h5_set_chunk(hid_t creation, const struct box *chunk);

/* A null dataspace has the shape 0. */
struct box h5_shape(hid_t space);

/* The smallest box around what is selected. False if nothing is. */
bool h5_selection_bounds(hid_t space, struct box *bounds);

/* Sets the selected elements of `data`. */
bool h5_fill(enum dtype type, uint64_t bits, hid_t space, void *data, struct error *error);

void h5_sizes(const uint64_t *from, int ndim, hsize_t to[MAX_NDIM]);

/* What H5Iget_name or one of its kind gives. The caller frees it. */
char *h5_name(ssize_t (*get)(hid_t, char *, size_t), hid_t id);

/* Where an object is in its file. */
uint64_t h5_address(hid_t object);

/* A text that two identifiers have in common only if they are of one object, whatever links led to
 * it. */
struct phrase h5_identity(hid_t object);
bool h5_same_object(hid_t a, hid_t b);

/* Adds the names in a group, sorted. False if there is no such group, or it is damaged. */
bool h5_list_links(hid_t location, const char *group, struct text_list *names);

/* True for an object in the mirror of a netCDF-3 file. */
bool h5_is_in_memory(hid_t object);

/* The file that holds an object's elements. The caller frees it. */
char *h5_file_name(hid_t object);

/* How cudist opens and creates files. Do not close it. */
hid_t h5_file_access(void);

/* A file's metadata cache starts with this size and keeps it. Left to itself it would grow with the
 * number of chunks, to many times its nominal size. */
#define METADATA_CACHE_BYTES (2 * MIB)
void h5_resize_metadata_cache(hid_t object, size_t bytes);

#endif
