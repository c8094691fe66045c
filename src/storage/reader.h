/* One thread's means of reading boxes of an input. */
#ifndef CUDIST_READER_H
#define CUDIST_READER_H

#include "src/core/timing.h"
#include "src/storage/decoder.h"
#include "src/storage/input.h"

struct reader {
    const struct input *input;
    struct decoder decoder;
    struct box held;       /* the chunk that was decoded last */
    const void *held_data; /* null if there is none */
    uint64_t chunks_read;
};

/* Start from a zeroed reader, and close it after a failure too. */
bool reader_open(struct reader *reader, const struct input *input, struct error *error);
void reader_close(struct reader *reader);

/* Reads a box of the input's region as a row-major array in the host's byte order. */
bool reader_read(struct reader *reader, const struct box *box, void *data, struct phases *phases,
                 struct error *error);

#endif
