/* Undoing a chunk's filters, without libhdf5 and so on any thread. */
#ifndef CUDIST_DECODER_H
#define CUDIST_DECODER_H

#include "src/core/memory.h"
#include "src/storage/layout.h"

struct decoder {
    struct libdeflate_decompressor *inflater;
    struct buffer scratch[2]; /* the stored chunk goes into the first */
};

/* True if every filter of the layout is one that the decoder knows. */
bool decoder_knows(const struct layout *layout);

/* For chunks of up to `chunk_bytes`: the most that one may take as it is stored, and the memory
 * that a decoder takes. */
size_t decoder_capacity(size_t chunk_bytes, bool filtered);
size_t decoder_bytes(size_t chunk_bytes, bool filtered);

/* Start from a zeroed decoder, and close it after a failure too. */
bool decoder_open(struct decoder *decoder, size_t chunk_bytes, bool filtered, struct error *error);
void decoder_close(struct decoder *decoder);

/* Decodes the `bytes` in the first scratch buffer. Bit i of `skipped` means that filter i was not
 * applied. The whole chunk, in the file's byte order, is valid until the next call. */
bool decoder_run(struct decoder *decoder, const struct layout *layout, size_t bytes,
                 uint32_t skipped, const void **chunk, struct error *error);

#endif
