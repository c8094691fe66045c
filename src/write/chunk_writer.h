/* One thread's means of writing chunks. It collects a batch of them, tells rank 0 their sizes, and
 * writes them itself where rank 0 says. */
#pragma once

#include "src/core/timing.h"
#include "src/write/encoder.h"
#include "src/write/gather.h"
#include "src/write/sink.h"

struct chunk_writer {
    struct gather *gather;
    struct encoder encoder;
    struct buffer batch;
    size_t bytes, wanted_bytes;
    struct chunk_entry *entry;
    size_t entries;
};

/* How much a writer collects, if each of `workers` may take its part of the rank's `budget`. */
size_t chunk_writer_batch_bytes(int ranks, int workers, uint64_t budget);

/* The memory of one, beside that. */
size_t chunk_writer_bytes(const struct output_format *format);

/* Start from a zeroed writer, and close it after a failure too. */
bool chunk_writer_open(struct chunk_writer *writer, struct gather *gather, size_t batch_bytes,
                       struct error *error);
void chunk_writer_close(struct chunk_writer *writer);

/* The box consists of whole chunks. */
bool chunk_writer_encode(struct chunk_writer *writer, const struct result_box *box,
                         struct phases *phases, struct error *error);
bool chunk_writer_copy(struct chunk_writer *writer, const struct encoded_chunk *chunk,
                       struct phases *phases, struct error *error);

/* Writes what it has collected. */
bool chunk_writer_flush(struct chunk_writer *writer, struct phases *phases, struct error *error);
