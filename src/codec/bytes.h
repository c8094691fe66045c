/* Vectorised byte shuffling and checksums. `size` is an element's: 1, 2, 4 or 8, or for the two
 * functions that shuffle, any. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* HDF5's shuffle: all first bytes, then all second bytes, and so on. Bytes past the last whole
 * element are copied as they are. */
void bytes_shuffle(const void *from, size_t bytes, size_t size, void *to);
void bytes_unshuffle(const void *from, size_t bytes, size_t size, void *to);

/* Unshuffles `count` elements from the middle of a chunk. An element's bytes are `plane` apart,
 * which is negative to take them in reverse. */
void bytes_interleave(const void *from, ptrdiff_t plane, size_t count, size_t size, void *to);

/* Undoes bitshuffle on a multiple of 8 elements, which here may have any size. `from` and `scratch`
 * are overwritten. */
void bytes_unshuffle_bits(uint8_t *from, size_t count, size_t size, uint8_t *scratch, uint8_t *to);

/* Does bitshuffle, with a scratch of as many bytes. */
void bytes_shuffle_bits(const uint8_t *from, size_t count, size_t size, uint8_t *scratch,
                        uint8_t *to);

/* Reverses the bytes of each element, in place. */
void bytes_swap(void *data, size_t bytes, size_t size);

/* HDF5's Fletcher-32. */
uint32_t bytes_fletcher32(const void *data, size_t bytes);
