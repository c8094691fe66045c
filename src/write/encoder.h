/* One thread's means of turning tiles into the stored chunks of an output. */
#pragma once

#include "src/core/box.h"
#include "src/write/result.h"

struct encoder {
    const struct output_format *format;
    struct libdeflate_compressor *deflater;
    struct buffer chunk, shuffled, packet;
};

/* An encoder takes encoder_bytes, plus encoder_element_bytes for each element of a tile. */
size_t encoder_bytes(const struct output_format *format);
size_t encoder_element_bytes(const struct output_format *format);

/* For tiles of up to `elements`, counting the padding of edge chunks. Start from a zeroed encoder,
 * and close it after a failure too. */
bool encoder_open(struct encoder *encoder, const struct output_format *format, size_t elements,
                  struct error *error);
void encoder_close(struct encoder *encoder);

/* Fills the packet from a box of a variable that consists of whole chunks, and returns its size. */
size_t encoder_run(struct encoder *encoder, int variable, const struct box *box, const void *data);
