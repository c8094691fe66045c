/* A long list of integers that takes little memory where they are regular, as times, their groups
 * and the positions of a selection mostly are. Each block of values is a straight line, and the
 * distance of each value from that in as few bytes as the largest needs. Start from a zeroed one.
 */
#pragma once

#include "kernels/common/portable.h"

#include <stdio.h>

struct sequence {
    uint64_t count;
    struct sequence_block {
        int128 base, slope, unit; /* of the distances */
        size_t offset, width;     /* of those, in bytes */
    } * block;
    uint8_t *distances;
    size_t distance_bytes;
    int128 *rest; /* the values after the last whole block */
};

/* Values must lie within 2^120 of 0. */
void sequence_add(struct sequence *sequence, int128 value);

/* For any thread. */
int128 sequence_at(const struct sequence *sequence, uint64_t index);
void sequence_free(struct sequence *sequence);

/* The memory of its whole blocks. */
size_t sequence_bytes(const struct sequence *sequence);

/* To send one to another rank. sequence_read moves `*at` past what sequence_write has written. */
void sequence_write(const struct sequence *sequence, FILE *stream);
struct sequence sequence_read(const char **at);
