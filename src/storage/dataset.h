/* An open dataset that stores its own elements, and the way to read them. */
#ifndef CUDIST_DATASET_H
#define CUDIST_DATASET_H

#include "src/storage/chunks.h"
#include "src/storage/decoder.h"

enum read_path {
    READ_LIBRARY,     /* H5Dread */
    READ_CONTIGUOUS,  /* pread */
    READ_CLASSIC,     /* pread of a netCDF-3 variable, which may come in records */
    READ_CHUNK_PARTS, /* pread within chunks that have no filters */
    READ_CHUNKS,      /* stored chunks, decoded by cudist */
};

/* What a job wants of the datasets that it reads. */
struct read_terms {
    enum dtype type;   /* of the elements in memory */
    bool library_only; /* never take the fast path */
    size_t budget;
};

/* What reading takes. */
struct read_needs {
    bool library;      /* some elements come through H5Dread */
    bool decodes;      /* reading part of a chunk costs as much as all of it */
    struct box unit;   /* that chunk, or another box that tiles had better follow; or no axes */
    bool irregular;    /* the chunks of an array's parts do not make one grid of `unit` */
    bool suits_device; /* a device can decode every chunk, all of which have this format: */
    struct chunk_format format;
    size_t shared_bytes;         /* memory, once per rank */
    struct decoder_size decoder; /* once per reader */
};

struct dataset {
    hid_t id;
    struct layout layout;
    int descriptor; /* of the file that holds it: the library's own, except for netCDF-3 */

    /* Set by dataset_prepare. */
    enum read_path path;
    uint64_t offset; /* of contiguous data */
    struct chunks chunks;
};

/* Takes over `id`, and fails unless cudist can compute on it, or on its `field` if that is not
 * null. Close the dataset after a failure too. */
bool dataset_adopt(struct dataset *dataset, hid_t id, const char *field, struct error *error);

/* The same for a variable of any type, such as a coordinate. */
bool dataset_adopt_any(struct dataset *dataset, hid_t id, struct error *error);
void dataset_close(struct dataset *dataset);

/* True if some elements were never written, and there is no fill value to stand for them. */
bool dataset_has_holes(const struct dataset *dataset);

struct read_needs dataset_needs(const struct dataset *dataset, const struct read_terms *terms,
                                const struct box *region);

/* Gets ready to read `region`, with an index of chunks of at most `index_limit` bytes. */
void dataset_prepare(struct dataset *dataset, const struct read_terms *terms,
                     const struct box *region, size_t index_limit);

#endif
