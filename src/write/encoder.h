/* One thread's means of turning boxes of a result into the stored chunks of an output. */
#pragma once

#include "src/core/buffer.h"
#include "src/write/result.h"

struct encoder {
    const struct output_format *format;
    struct codec_state codecs;
    struct buffer scratch;
};

/* The most that a stored chunk takes, and the memory of an encoder. */
size_t encoder_stored_bound(const struct output_format *format);
size_t encoder_bytes(const struct output_format *format);

/* Start from a zeroed encoder, and close it after a failure too. */
bool encoder_open(struct encoder *encoder, const struct output_format *format, struct error *error);
void encoder_close(struct encoder *encoder);

/* Encodes the part of a variable's chunk that lies in `box`, which is all that the array has of it.
 * `stored` has room for the bound. */
bool encoder_run(struct encoder *encoder, int variable, const struct box *chunk,
                 const struct box *box, const void *data, void *stored, size_t *bytes,
                 struct error *error);
