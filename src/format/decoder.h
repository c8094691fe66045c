/* Undoing a chunk's filters, without libhdf5 and so on any thread. */
#pragma once

#include "kernels/common/chunk.h"
#include "src/codec/codecs.h"
#include "src/core/box.h"
#include "src/core/buffer.h"
#include "src/format/layout.h"

/* The sizes of a decoder's two buffers. The stored chunk goes into the first. */
struct decoder_size {
    size_t bytes[2];
};

struct decoder {
    struct codec_state codecs;
    struct buffer scratch[2];

    /* The chunk that was decoded last. The last steps are left to decoder_copy, which does them
     * while it copies and so saves a pass over memory. */
    int holder; /* the buffer that it is in */
    bool shuffled, swapped;
};

/* True if every filter of the layout is one that the decoder knows. */
bool decoder_knows(const struct layout *layout);

/* For a layout that the decoder knows. False unless a device can decode its chunks too. */
bool decoder_format(const struct layout *layout, struct chunk_format *format);

/* For chunks that take at most `stored_bytes` in the file, or 0 if that is not known. */
struct decoder_size decoder_size_for(const struct layout *layout, size_t stored_bytes);

/* Start from a zeroed decoder, and close it after a failure too. */
bool decoder_open(struct decoder *decoder, struct decoder_size size, struct error *error);
void decoder_close(struct decoder *decoder);

/* Decodes the `bytes` in the first buffer. Bit i of `skipped` means that filter i was not applied.
 */
bool decoder_run(struct decoder *decoder, const struct layout *layout, size_t bytes,
                 uint32_t skipped, struct error *error);

/* Copies `part` of that chunk to an array that is stored as `outer`, in the host's byte order. */
void decoder_copy(struct decoder *decoder, const struct layout *layout, const struct box *chunk,
                  const struct box *part, const struct box *outer, void *data);
