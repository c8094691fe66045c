/* One thread's means of writing boxes of a result whose elements have fixed places in the file. */
#pragma once

#include "src/write/gather.h"
#include "src/write/sink.h"

struct plain_writer {
    const struct placed_result *placed;
    struct gather *gather;
    struct buffer leftover; /* a packet of what rank 0 must write */
    size_t leftover_bytes;
};

/* Start from a zeroed writer, and close it after a failure too. */
bool plain_writer_open(struct plain_writer *writer, struct gather *gather, struct error *error);
void plain_writer_close(struct plain_writer *writer);

/* `box` is on the output's axes, and lies in the rank's share. */
bool plain_writer_write(struct plain_writer *writer, const struct share *share, int variable,
                        const struct box *box, const void *data, struct error *error);
