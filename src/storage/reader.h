/* One thread's means of reading boxes of an input, from one dataset or from many parts. */
#ifndef CUDIST_READER_H
#define CUDIST_READER_H

#include "src/storage/dataset_reader.h"
#include "src/storage/input.h"

struct reader {
    const struct input *input;
    struct dataset_reader datasets;
    const struct part *last_part; /* to which the chunk that `datasets` holds belongs */
};

/* The memory that one takes. */
size_t reader_bytes(const struct input *input);

/* Times go to `phases`. Start from a zeroed reader, and close it after a failure too. */
bool reader_open(struct reader *reader, const struct input *input, struct phases *phases,
                 struct error *error);
void reader_close(struct reader *reader);

/* Reads a box of the input's region as a row-major array in the host's byte order. */
bool reader_read(struct reader *reader, const struct box *box, void *data, struct error *error);

#endif
