/* What decoding and encoding both know of zlib's and deflate's formats (RFC 1950 and 1951). */
#pragma once

#include "kernels/common/threads.h"

enum { ZLIB_HEADER_BYTES = 2, CHECKSUM_BYTES = 4 };

enum { BLOCK_STORED, BLOCK_FIXED, BLOCK_DYNAMIC };

enum { MIN_MATCH = 3, MAX_MATCH = 258, MAX_DISTANCE = 1 << 15 };

enum alphabet {
    ALPHABET_LITERALS, /* with the lengths of matches, and the end of the block */
    ALPHABET_DISTANCES,
    ALPHABET_CODE_LENGTHS, /* in which a block's header gives the other two codes */
};

enum {
    MAX_CODE_BITS = 15,
    CODE_LENGTH_SYMBOLS = 19,
    CODE_LENGTH_BITS = 7, /* the most in that code */
};

/* The symbol whose length a header gives in place `i`: 16, 17, 18, 0, 8, 7, 9, 6 and so on. */
ON_BLOCK uint32_t header_symbol(uint32_t i)
{
    return i < 3 ? 16 + i : i == 3 ? 0 : i % 2 ? 8 - (i - 3) / 2 : 8 + (i - 4) / 2;
}
