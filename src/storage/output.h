/* The datasets that a job writes. This needs no parallel HDF5. One rank creates the file.
 * Plain data then has a fixed place, which every rank writes to directly; chunks that the user
 * asked for are encoded anywhere and stored by that one rank.
 *
 * Plain data is one contiguous slab. But HDF5 needs chunks for an unlimited axis, so there it is
 * cut into several, each of which is a chunk. */
#ifndef CUDIST_OUTPUT_H
#define CUDIST_OUTPUT_H

#include "src/storage/annotate.h"
#include "src/storage/temp_file.h"

/* The version of what an output holds, in its `cudist_format` attribute. */
enum { OUTPUT_FORMAT = 1 };

enum { NOT_COMPRESSED = -1, MAX_VARIABLES = 10 };

/* One of the datasets. */
struct variable {
    char *name; /* within the group that the output names, or null if it names the dataset */
    struct encoding encoding;
    struct description description;
};

struct output_format {
    struct box shape;
    int variables;
    struct variable variable[MAX_VARIABLES];
    axis_mask unlimited;
    bool chunked; /* as the user asked, so that one rank stores the chunks */
    struct box chunk;
    int gzip_level; /* or NOT_COMPRESSED */
};

struct output {
    struct operand name;
    bool
        names_dataset; /* the user has, and so may not expect the rest of the file to be replaced */
    const struct output_format *format;
    struct temp_file temp_file;
    bool adding;       /* to the temporary file of an earlier job */
    struct grid slabs; /* unless it is chunked: the stretches that are contiguous in the file */
    uint64_t *offset;  /* of each slab of each variable */
    int descriptor;    /* positive while it is open */
    hid_t file, dataset[MAX_VARIABLES]; /* on the creating rank */
};

/* A packet is a series of chunks, or of stretches of a contiguous output, each behind this. */
struct packet_header {
    uint64_t place; /* a chunk's number in the output's grid, or a stretch's offset in the file */
    uint32_t bytes, variable;
};

/* The size of an element of the widest variable. */
size_t output_item_bytes(const struct output_format *format);

/* The element for what a variable's chunks have past the array's end. */
uint64_t output_fill_value(const struct output_format *format, int variable);

/* On every rank, with `name` and `format` set. */
void output_begin(struct output *output);

#define ALSO_AN_INPUT "%s is also an input, and is never replaced; write to another file"

/* Then on one. It never replaces an input, nor other variables than one that the user has named. */
bool output_create(struct output *output, bool replace, const struct origin *origin,
                   struct error *error);

/* On every rank, once it has the creator's `temp_file` and `offset`. */
bool output_attach(struct output *output, struct error *error);

/* The elements of a variable from `first` on, in row-major order, that lie at `offset` in the file.
 */
struct slab {
    uint64_t first, count, offset;
};

/* The one that holds an element. */
struct slab output_slab(const struct output *output, int variable, uint64_t element);

/* Writes plain data, at an offset in the file. For any thread. */
bool output_write(const struct output *output, const void *data, size_t bytes, uint64_t offset,
                  struct error *error);

/* On the creating rank. For any thread. */
bool output_store(const struct output *output, const void *packet, size_t bytes,
                  struct error *error);

/* On every rank: puts all that it wrote on the disk. */
bool output_sync(struct output *output, struct error *error);

/* Releases everything but the temporary file. */
void output_close(struct output *output);

#endif
