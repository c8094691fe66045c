/* Datasets whose elements live in other files. libhdf5 reads fill values for a virtual dataset's
 * missing source, and zeros past the end of a short external file, without a word. */
#ifndef CUDIST_SOURCES_H
#define CUDIST_SOURCES_H

#include "src/storage/h5.h"

#include <sys/stat.h>

/* The files that a dataset depends on, as they were when it was opened. */
struct sources {
    struct source {
        char *path;
        struct stat status;
    } * file;
    size_t count;
    struct box chunk; /* the largest filtered chunk of a virtual source */
    uint64_t chunk_bytes;
};

/* Lists the dataset's own file first, then the others that `region` needs. Fails if one of them is
 * missing or short. Free the list after a failure too. */
bool sources_find(hid_t dataset, const struct box *region, struct sources *sources,
                  struct error *error);

/* Fails if a file has been changed, replaced or removed since. */
bool sources_unchanged(const struct sources *sources, struct error *error);

/* The library keeps each virtual source open, and takes one that it cannot open for missing. */
bool sources_can_stay_open(size_t virtual_sources, struct error *error);

/* True if any part of the dataset is stored in `path`, or if that is the file that it was opened
 * by, which may only link to it. */
bool sources_include(hid_t dataset, const char *named_file, const char *path);

/* Asks the kernel to drop the files from this node's page cache. */
void sources_evict(const struct sources *sources);

void sources_free(struct sources *sources);

#endif
