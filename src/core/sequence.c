#include "src/core/sequence.h"

#include "src/core/box.h"
#include "src/core/memory.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BLOCK = 4096 };
typedef unsigned __int128 distance;

/* Overwrites the values. The line goes through the first two, unless it would then leave the range
 * of the type. */
static struct sequence_block fit_line(int128 *value)
{
    const int128 steepest = (int128)1 << 108;
    struct sequence_block block = {*value, value[1] - value[0], .unit = 0};
    int128 low = 0, high = 0;
    block.slope = block.slope < steepest && block.slope > -steepest ? block.slope : 0;
    for (int i = 0; i < BLOCK; i++) {
        value[i] -= block.base + i * block.slope;
        block.unit = block.unit == 1 ? 1 : common_divisor(value[i], block.unit);
        low = MIN(low, value[i]);
        high = MAX(high, value[i]);
    }
    block.base += low;
    for (distance left = block.unit ? (high - low) / block.unit : 0; left > 0; left >>= 8)
        block.width++;
    for (int i = 0; block.unit && i < BLOCK; i++)
        value[i] = (value[i] - low) / block.unit;
    return block;
}

static void close_block(struct sequence *sequence)
{
    const size_t number = sequence->count / BLOCK - 1;
    struct sequence_block block = fit_line(sequence->rest);
    block.offset = sequence->distance_bytes;
    sequence->distance_bytes += BLOCK * block.width;
    sequence->distances = must_have(realloc(sequence->distances, sequence->distance_bytes + 1));
    for (size_t i = 0; i < BLOCK * block.width; i++)
        sequence->distances[block.offset + i] =
            (uint8_t)(sequence->rest[i / block.width] >> 8 * (i % block.width));
    sequence->block = array_with_room(sequence->block, number, sizeof block);
    sequence->block[number] = block;
}

void sequence_add(struct sequence *sequence, int128 value)
{
    if (sequence->count < BLOCK)
        sequence->rest = array_with_room(sequence->rest, sequence->count, sizeof value);
    sequence->rest[sequence->count++ % BLOCK] = value;
    if (sequence->count % BLOCK == 0)
        close_block(sequence);
}

int128 sequence_at(const struct sequence *sequence, uint64_t index)
{
    const size_t within = index % BLOCK;
    if (index / BLOCK == sequence->count / BLOCK)
        return sequence->rest[within];
    const struct sequence_block *block = &sequence->block[index / BLOCK];
    distance units = 0;
    for (size_t byte = block->width; byte-- > 0;)
        units = units << 8 | sequence->distances[block->offset + within * block->width + byte];
    return block->base + (int64_t)within * block->slope + (int128)units * block->unit;
}

void sequence_free(struct sequence *sequence)
{
    free(sequence->block);
    free(sequence->distances);
    free(sequence->rest);
    *sequence = (struct sequence){0};
}

size_t sequence_bytes(const struct sequence *sequence)
{
    return sequence->count / BLOCK * sizeof *sequence->block + sequence->distance_bytes;
}

static void write_bytes(const void *data, size_t bytes, FILE *stream)
{
    if (bytes > 0)
        fwrite(data, 1, bytes, stream);
}

void sequence_write(const struct sequence *sequence, FILE *stream)
{
    write_bytes(sequence, sizeof *sequence, stream);
    write_bytes(sequence->block, sequence->count / BLOCK * sizeof *sequence->block, stream);
    write_bytes(sequence->distances, sequence->distance_bytes, stream);
    write_bytes(sequence->rest, sequence->count % BLOCK * sizeof *sequence->rest, stream);
}

static void *read_bytes(const char **at, size_t bytes)
{
    *at += bytes;
    return bytes > 0 ? memcpy(allocate(bytes, 1), *at - bytes, bytes) : NULL;
}

struct sequence sequence_read(const char **at)
{
    struct sequence sequence;
    memcpy(&sequence, *at, sizeof sequence);
    *at += sizeof sequence;
    sequence.block = read_bytes(at, sequence.count / BLOCK * sizeof *sequence.block);
    sequence.distances = read_bytes(at, sequence.distance_bytes);
    sequence.rest = read_bytes(at, sequence.count % BLOCK * sizeof *sequence.rest);
    return sequence;
}
