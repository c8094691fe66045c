/* One thread's means of getting boxes of a result into the output file. */
#pragma once

#include "src/core/timing.h"
#include "src/write/encoder.h"
#include "src/write/gather.h"
#include "src/write/sink.h"

struct writer {
    const struct placed_result *placed;
    struct gather *gather;
    struct encoder encoder; /* for a chunked output */
    struct buffer leftover; /* for a contiguous one: a packet of what rank 0 must write */
    size_t leftover_bytes;
};

/* The largest packet from a writer whose boxes have up to `elements`. */
size_t writer_packet_bytes(const struct output_format *format, size_t elements);

/* Start from a zeroed writer, and close it after a failure too. */
bool writer_open(struct writer *writer, struct gather *gather, size_t elements,
                 struct error *error);
void writer_close(struct writer *writer);

/* `box` is on the output's axes, and lies in the rank's share. */
bool writer_write(struct writer *writer, const struct share *share, int variable,
                  const struct box *box, const void *data, struct phases *phases,
                  struct error *error);
