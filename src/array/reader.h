/* One thread's means of reading boxes of an input, from one dataset or from many parts. */
#pragma once

#include "src/array/input.h"
#include "src/core/timing.h"
#include "src/format/box_reader.h"

struct reader {
    const struct input *input;
    struct box_reader boxes;
    const struct part *last_part; /* to which the chunk that `boxes` holds belongs */
    struct buffer
        unconverted[2]; /* a part's own elements, and the same converted; they grow as needed */
};

/* The memory that one takes, and what it adds for each element of the largest box that it reads. */
size_t reader_bytes(const struct input *input);
size_t reader_element_bytes(const struct input *input);

/* Times go to `phases`. Start from a zeroed reader, and close it after a failure too. */
bool reader_open(struct reader *reader, const struct input *input, struct phases *phases,
                 struct error *error);
void reader_close(struct reader *reader);

/* Reads a box of the input's region as a row-major array in the host's byte order. */
bool reader_read(struct reader *reader, const struct box *box, void *data, struct error *error);

/* What is the same throughout a part, but may differ from one to the next. */
enum part_constant { PART_SCALE, PART_OFFSET, PART_LOWEST, PART_HIGHEST };

/* For an input whose packing or valid range varies: that constant for each element of a box. */
void reader_read_constants(const struct input *input, enum part_constant which,
                           const struct box *box, double *data);

/* Lends the dataset that holds a chunk of the input's grid of `needs.unit`, and gives the chunk on
 * its axes. False if there is no such dataset, or it cannot be opened. Otherwise give it back,
 * with the last chunk that was `read` from it, or null. */
bool reader_lend_chunk(const struct input *input, const struct box *chunk,
                       const struct access **access, struct box *there);
void reader_give_back(const struct input *input, const struct access *access,
                      const struct box *read);
