/* A stored chunk, from its checksum and zlib header (RFC 1950) to its checked bytes. */
#pragma once

#include "kernels/common/checksums.h"
#include "kernels/decode/inflate.h"

/* Deflate, with a window of at most 32 KiB and no dictionary. */
ON_BLOCK bool is_zlib_header(const uint8_t *bytes)
{
    return (bytes[0] & 0x8f) == 8 && !(bytes[1] & 0x20) && (bytes[0] << 8 | bytes[1]) % 31 == 0;
}

ON_BLOCK enum verdict decode_zlib(struct inflate_memory *memory, const uint8_t *in, uint32_t bytes,
                                  uint8_t *out, uint32_t size)
{
    if (bytes < ZLIB_HEADER_BYTES + CHECKSUM_BYTES || !is_zlib_header(in))
        return VERDICT_CORRUPT;
    in_device_memory(in);
    in_device_memory(out);
    const uint32_t lead = (uintptr_t)in % 4;
    struct stream stream = {(const uint32_t *)(in - lead),
                            8 * (lead + ZLIB_HEADER_BYTES),
                            8 * (lead + bytes - CHECKSUM_BYTES),
                            out,
                            0,
                            size};
    const enum verdict verdict = inflate_blocks(memory, &stream);
    if (verdict != VERDICT_DECODED)
        return verdict;
    uint32_t stored = 0;
    for (uint32_t i = 0; i < CHECKSUM_BYTES; i++)
        stored = stored << 8 | in[(stream.bit + 7) / 8 - lead + i];
    return stored == adler32_of(out, size, memory->sums) ? VERDICT_DECODED : VERDICT_CORRUPT;
}

/* The chunk stays shuffled, and in its byte order. */
ON_BLOCK enum verdict decode_chunk(struct inflate_memory *memory, const struct device_chunk *chunk)
{
    const struct chunk_format format = chunk->format;
    uint32_t bytes = chunk->stored_bytes;
    if (format.checksum_outside) {
        const struct shuffled stored = {chunk->stored, 0, 0};
        if (bytes < CHECKSUM_BYTES ||
            !fletcher32_holds(&stored, bytes - CHECKSUM_BYTES, memory->sums))
            return VERDICT_CORRUPT;
        bytes -= CHECKSUM_BYTES;
    }
    const enum verdict verdict =
        decode_zlib(memory, chunk->stored, bytes, chunk->decoded, chunk_inflated_bytes(&format));
    if (verdict != VERDICT_DECODED || !format.checksum_inside)
        return verdict;
    const struct shuffled decoded = {chunk->decoded, bits_counted(format.item_bytes - 1),
                                     chunk_plane_bytes(&format)};
    return fletcher32_holds(&decoded, format.bytes, memory->sums) ? VERDICT_DECODED
                                                                  : VERDICT_CORRUPT;
}
