/* The way to a variable's elements when many threads read it in bulk. Where it can, cudist reads
 * the file itself and asks the format only where the bytes are. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/format/decoder.h"
#include "src/format/format.h"

enum read_path {
    READ_FORMAT,      /* by the format's own `read`, which for HDF5 is H5Dread */
    READ_CONTIGUOUS,  /* pread */
    READ_CHUNK_PARTS, /* pread within chunks that have no filters */
    READ_CHUNKS,      /* stored chunks, decoded by cudist */
};

/* What a job wants of the variables that it reads. */
struct read_terms {
    enum dtype type;   /* of the elements in memory */
    bool library_only; /* never take the fast path */
    size_t budget;
};

/* What reading takes. */
struct read_needs {
    bool library;      /* some elements come through a library, one thread at a time */
    bool decodes;      /* reading part of a chunk costs as much as all of it */
    struct box unit;   /* that chunk, or another box that tiles had better follow; or no axes */
    bool irregular;    /* the chunks of an array's parts do not make one grid of `unit` */
    bool suits_device; /* a device can decode every chunk, all of which have this format: */
    struct chunk_format format;
    size_t shared_bytes;         /* memory, once per rank */
    struct decoder_size decoder; /* once per reader */
};

struct read_needs access_needs(const struct variable *variable, const struct read_terms *terms,
                               const struct box *region);

/* True if some elements were never written, and there is no fill value to stand for them. */
bool access_meets_holes(const struct variable *variable);

/* True for a chunked variable of whose chunks under a hundredth were written. */
bool access_is_sparse(const struct variable *variable);

struct access {
    struct variable *variable;
    enum read_path path;
    struct grid grid; /* the chunks that the job reads */
    /* Null, or an entry for each. With it threads read chunks at the same time; without, they take
     * turns. */
    struct stored_chunk *index;
    size_t largest; /* the most bytes that a chunk in the index takes */
};

/* Gets ready to read `region` of a variable that stores its own elements, with an index of at most
 * `index_limit` bytes. It holds the variable. Closing a zeroed one does nothing. */
void access_open(struct access *access, struct variable *variable, const struct read_terms *terms,
                 const struct box *region, size_t index_limit);
void access_close(struct access *access);
size_t access_index_bytes(const struct access *access);

/* The entry in the index, or null if there is none. */
const struct stored_chunk *access_find_chunk(const struct access *access, const struct box *chunk);

/* Reads a whole chunk into `data` as it is stored, unless it leaves `stored->bytes` 0. For any
 * thread. */
bool access_fetch_chunk(const struct access *access, const struct box *chunk,
                        const struct buffer *data, struct stored_chunk *stored,
                        struct error *error);
