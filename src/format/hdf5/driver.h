/* The file driver under a new file. It lets cudist choose where everything lies, and lets the
 * library index a chunk that someone else writes: H5Dwrite_chunk would allocate and write it in one
 * call, on one rank. It also reads a file of which there is only a descriptor. */
#pragma once

#include "src/format/hdf5/space.h"

#include <hdf5.h>
#include <stdbool.h>

/* Start from a zeroed one with a descriptor, which stays the caller's. It must outlive the file. */
struct driver {
    int descriptor;
    struct space space;

    /* The caller sets these around a call to the library. */
    uint64_t alignment;    /* of large data, or 0 */
    bool writes_attribute; /* so the heap of its strings and references is metadata too */

    uint64_t chosen, indexed; /* see driver_index_chunk */
};

/* Makes a list of file access properties use the driver. */
void driver_use(struct driver *driver, hid_t access);

/* Records that a chunk lies at `offset`, which space_for_data has given, and writes none of it. */
bool driver_index_chunk(struct driver *driver, hid_t dataset, const hsize_t *start,
                        uint32_t skipped, size_t bytes, uint64_t offset);
