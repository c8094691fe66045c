/* The block of elements that a program runs on: its registers, and the loops over them.
 *
 * On the CPU a thread takes the block, in loops that the compiler vectorises. On a GPU the threads
 * of a warp share out each loop. There a thread moves a packet of neighbouring elements with one
 * instruction; on the CPU a packet is one element. */
#pragma once

#include "kernels/common/program.h"

#ifdef __CUDA_ARCH__
enum { PACKET_BYTES = 16, LONGEST_PACKET = 4, ROWS_AT_ONCE = 4 };

/* The inner loop is unrolled, so that several loads are under way at once. */
#define EACH_ELEMENT(i, count)                                                                     \
    _Pragma("unroll 1") for (int row = 0; row < (int)(count); row += ROWS_AT_ONCE * WARP)          \
        _Pragma("unroll") for (int k = 0, i = row + threadIdx.x % WARP; k < ROWS_AT_ONCE;          \
                               k++, i += WARP) if (i < (int)(count))
/* The last packet may reach past `count`, but not past a register's room. */
#define EACH_PACKET(i, size, count)                                                                \
    _Pragma("unroll 1") for (unsigned i = threadIdx.x % WARP * (size); i < (count);                \
                             i += WARP * (size))
#define EACH_IN_PACKET(k, size)                                                                    \
    _Pragma("unroll") for (int k = 0; k < LONGEST_PACKET; k++) if (k < (size))
#define MEET() __syncwarp()
#define IN_ANY_THREAD(condition) warp_any(condition)
#define COUNT_IN_TOTALS(counter, count) warp_count(count, counter)
#else
enum { PACKET_BYTES = 1, LONGEST_PACKET = 1 };

#define EACH_ELEMENT(i, count) for (size_t i = 0; (i) < (count); (i)++)
#define EACH_PACKET(i, size, count) EACH_ELEMENT (i, count)
#define EACH_IN_PACKET(k, size) for (int32_t k = 0; (k) < (size); (k)++)
#define MEET() ((void)0)
#define IN_ANY_THREAD(condition) (condition)
#define COUNT_IN_TOTALS(counter, count) shared_add(counter, count)
#endif

struct block {
    const struct program_args *args;
    struct totals *totals;
    char *registers; /* aligned to 16 bytes */
    uint32_t room;   /* for elements, in each register; a multiple of 8 */
    uint32_t first, count;

    /* A bit for each register that has a flag set. The flags of the others are not kept up. */
    uint32_t flagged;
};

PORTABLE char *values_in(const struct block *block, int number)
{
    return block->registers +
           (size_t)number * block->room * register_bytes(block->args->value_bytes);
}

PORTABLE flag_set *flags_in(const struct block *block, int number)
{
    return (flag_set *)(values_in(block, number) + block->room * block->args->value_bytes);
}

PORTABLE bool is_flagged(const struct block *block, int number)
{
    return block->flagged >> number & 1;
}

/* A register's flags, even if they are all zero. */
PORTABLE const flag_set *flags_kept_up(const struct block *block, int number)
{
    flag_set *flags = flags_in(block, number);
    const size_t count = is_flagged(block, number) ? 0 : block->count;
    EACH_ELEMENT (i, count)
        flags[i] = 0;
    return flags;
}

/* The elements in a packet, for a loop that reads one type and writes another. */
PORTABLE int packet_size(enum dtype in, enum dtype out)
{
    return LONGEST_PACKET > 1 && (dtype_size(in) == 8 || dtype_size(out) == 8) ? 2 : LONGEST_PACKET;
}

/* True if whole packets cover just these elements. */
PORTABLE bool suits_packets(const void *data, size_t count)
{
    return (uintptr_t)data % PACKET_BYTES == 0 && count % LONGEST_PACKET == 0;
}

struct packet {
    uint64_t item[LONGEST_PACKET];
};

/* Only packets of full width are worth moving as a whole. */
PORTABLE struct packet packet_load(enum dtype type, const void *data, size_t first, int size)
{
    struct packet packet = {{0}};
#ifdef __CUDA_ARCH__
    if (size * dtype_size(type) == PACKET_BYTES) {
        const uint4 whole = *(const uint4 *)((const char *)data + first * dtype_size(type));
        const uint64_t word[] = {whole.x, whole.y, whole.z, whole.w};
        return size == 4 ? ::packet{{word[0], word[1], word[2], word[3]}}
                         : ::packet{{word[0] | word[1] << 32, word[2] | word[3] << 32}};
    }
#endif
    EACH_IN_PACKET (k, size)
        packet.item[k] = element_load(type, data, first + k);
    return packet;
}

PORTABLE void packet_store(enum dtype type, struct packet packet, void *data, size_t first,
                           int size)
{
#ifdef __CUDA_ARCH__
    if (size * dtype_size(type) == PACKET_BYTES) {
        const uint64_t *item = packet.item;
        *(uint4 *)((char *)data + first * dtype_size(type)) =
            size == 4 ? make_uint4(item[0], item[1], item[2], item[3])
                      : make_uint4(item[0], item[0] >> 32, item[1], item[1] >> 32);
        return;
    }
#endif
    EACH_IN_PACKET (k, size)
        element_store(type, packet.item[k], data, first + k);
}
