/* Deflate's Huffman codes (RFC 1951, 3.2.2), as tables that all threads of a block build.
 *
 * A code's root table has an entry for each value of the next few bits of input. For codewords that
 * are longer, it links to a small table for the bits after those. */
#pragma once

#include "kernels/common/deflate_format.h"

enum {
    MAX_LITERAL_SYMBOLS = 288,
    MAX_DISTANCE_SYMBOLS = 32,

    ROOT_BITS = 10, /* but CODE_LENGTH_BITS for that code */

    /* The roots come first. That of the code lengths borrows the place of the literals'. */
    DISTANCE_ROOT = 1 << ROOT_BITS,
    FIRST_SUBTABLE = 2 << ROOT_BITS,

    /* Codewords are in order of length, so a subtable that is as large as its longest one needs has
     * no more entries than the next has codewords. That bounds all but a code's last by the number
     * of symbols, and the last has at most an entry for each value of the bits past the root. */
    TABLE_ENTRIES = FIRST_SUBTABLE + MAX_LITERAL_SYMBOLS + MAX_DISTANCE_SYMBOLS +
                    2 * (1 << (MAX_CODE_BITS - ROOT_BITS)),
};

/* An entry has, from its lowest bit on: 5 bits for the length of the codeword with its extra bits,
 * 5 for that of the codeword alone, these flags, and in the upper half a base. Its value is the
 * base plus the extra bits. A link has instead the mask and the start of its subtable. */
enum {
    /* A match, whose value is its length less 1. A distance follows, so the flag is also the place
     * of the next root. Among code lengths it means to repeat the last one. */
    ENTRY_LENGTH = DISTANCE_ROOT,
    ENTRY_LINK = 1 << 11,
    ENTRY_END = 1 << 12,      /* of the deflate block */
    ENTRY_RESERVED = 1 << 13, /* a symbol or a codeword that no valid stream has */
    ENTRY_PLAIN = 1 << 14,    /* a code length that stands for itself */
};

struct huffman {
    uint32_t table[TABLE_ENTRIES];
    uint32_t used; /* entries */

    /* Of the code that is being built, by the length of codeword. Codewords are compared with zeros
     * appended, as numbers of MAX_CODE_BITS. */
    uint32_t members[MAX_CODE_BITS + 1][MAX_LITERAL_SYMBOLS / 32]; /* a bit for each symbol */
    uint32_t count[MAX_CODE_BITS + 1];
    uint32_t end[MAX_CODE_BITS + 1];      /* the first number past the codewords of this length */
    uint32_t shorter[MAX_CODE_BITS + 1];  /* the number of symbols with shorter ones */
    uint32_t sorted[MAX_LITERAL_SYMBOLS]; /* the symbols' entries, by their codewords */
};

ON_BLOCK uint32_t entry_for(uint32_t flags, uint32_t code_bits, uint32_t extra_bits, uint32_t base)
{
    return (code_bits + extra_bits) | code_bits << 5 | flags | base << 16;
}

ON_BLOCK uint32_t entry_bits(uint32_t entry)
{
    return entry & 31;
}

/* `input` starts with the entry's codeword. */
ON_BLOCK uint32_t entry_value(uint32_t entry, uint32_t input)
{
    return (entry >> 16) + bits_from(input & ~(UINT32_MAX << entry_bits(entry)), 0, entry >> 5);
}

/* The tables of RFC 1951, 3.2.5, as formulas: past the first few, each four lengths and each two
 * distances have one more extra bit than those before. */
ON_BLOCK uint32_t entry_of_symbol(enum alphabet alphabet, uint32_t symbol, uint32_t bits)
{
    if (alphabet == ALPHABET_CODE_LENGTHS)
        return symbol < 16    ? entry_for(ENTRY_PLAIN, bits, 0, symbol)
               : symbol == 16 ? entry_for(ENTRY_LENGTH, bits, 2, 3)
               : symbol == 17 ? entry_for(0, bits, 3, 3)
                              : entry_for(0, bits, 7, 11);
    if (symbol > (alphabet == ALPHABET_DISTANCES ? 29 : 285))
        return entry_for(ENTRY_RESERVED, bits, 0, 0);
    if (alphabet == ALPHABET_DISTANCES) {
        uint32_t extra = symbol < 2 ? 0 : symbol / 2 - 1;
        return entry_for(0, bits, extra, 1 + (symbol < 2 ? symbol : (2 + symbol % 2) << extra));
    }
    if (symbol <= 256)
        return entry_for(symbol < 256 ? 0 : ENTRY_END, bits, 0, symbol);
    if (symbol == 285)
        return entry_for(ENTRY_LENGTH, bits, 0, 257);
    uint32_t place = symbol - 257, extra = place < 4 ? 0 : place / 4 - 1;
    return entry_for(ENTRY_LENGTH, bits, extra, 2 + (place < 4 ? place : (4 + place % 4) << extra));
}

/* Of the codeword that `number` starts with, or MAX_CODE_BITS + 1 if there is none. */
ON_BLOCK uint32_t codeword_length(const struct huffman *codes, uint32_t number)
{
    uint32_t too_short = 0;
    UNROLLED
    for (uint32_t step = 8; step > 0; step /= 2)
        too_short += codes->end[too_short + step] <= number ? step : 0;
    return too_short + 1;
}

ON_BLOCK uint32_t entry_of_codeword(const struct huffman *codes, uint32_t number)
{
    const uint32_t found = codeword_length(codes, number), bits = lesser(found, MAX_CODE_BITS);
    const uint32_t rank = (number - codes->end[bits - 1]) >> (MAX_CODE_BITS - bits);
    return found > MAX_CODE_BITS ? entry_for(ENTRY_RESERVED, 1, 0, 0)
                                 : codes->sorted[codes->shorter[bits] + rank];
}

/* Codewords enter the stream from their highest bit, and the input is read from its lowest. */
ON_BLOCK uint32_t number_of_input(uint32_t input)
{
    return bits_reversed(input) >> (32 - MAX_CODE_BITS);
}

/* Makes the subtable for a root's entry, and leaves in it the number that each of its own stands
 * for. */
ON_BLOCK uint32_t link_to_subtable(struct huffman *codes, uint32_t index)
{
    const uint32_t last = number_of_input(index) | low_bits(UINT32_MAX, MAX_CODE_BITS - ROOT_BITS);
    const uint32_t size = 1u << (codeword_length(codes, last) - ROOT_BITS);
    const uint32_t first = atomic_add(&codes->used, size);
    for (uint32_t i = 0; i < size; i++)
        codes->table[first + i] = number_of_input(index | i << ROOT_BITS);
    return (size - 1) | ENTRY_LINK | first << 16;
}

ON_BLOCK void fill_tables(struct huffman *codes, uint32_t *root, uint32_t root_bits,
                          uint32_t subtables)
{
    EACH_THREAD (t) {
        UNROLLED
        for (uint32_t first = 0; first < 1u << root_bits; first += BLOCK_THREADS)
            if (first + t < 1u << root_bits)
                root[first + t] = entry_of_codeword(codes, number_of_input(first + t));
        SHARE_OF (t, i, 1u << root_bits)
            if ((root[i] >> 5 & 31) > root_bits)
                root[i] = link_to_subtable(codes, i);
    }
    EACH_THREAD (t) {
        SHARE_OF (t, i, codes->used - subtables)
            codes->table[subtables + i] = entry_of_codeword(codes, codes->table[subtables + i]);
    }
}

/* Sets `end` and `shorter`. */
ON_BLOCK void count_codewords(struct huffman *codes, const uint8_t *lengths, uint32_t symbols)
{
    enum { MEMBER_WORDS = MAX_LITERAL_SYMBOLS / 32 };
    EACH_THREAD (t) {
        if (t < (MAX_CODE_BITS + 1) * MEMBER_WORDS)
            codes->members[t / MEMBER_WORDS][t % MEMBER_WORDS] = 0;
    }
    EACH_THREAD (t) {
        SHARE_OF (t, symbol, symbols)
            if (lengths[symbol] > 0)
                atomic_add(&codes->members[lengths[symbol]][symbol / 32], 1u << symbol % 32);
    }
    EACH_THREAD (t) {
        if (t > MAX_CODE_BITS)
            continue;
        uint32_t count = 0;
        UNROLLED
        for (uint32_t i = 0; i < MEMBER_WORDS; i++)
            count += bits_counted(codes->members[t][i]);
        codes->count[t] = count;
    }
    EACH_THREAD (t) {
        if (t > MAX_CODE_BITS)
            continue;
        uint32_t end = 0, shorter = 0;
        UNROLLED
        for (uint32_t bits = 1; bits <= MAX_CODE_BITS; bits++) {
            end += bits <= t ? codes->count[bits] << (MAX_CODE_BITS - bits) : 0;
            shorter += bits < t ? codes->count[bits] : 0;
        }
        codes->end[t] = end;
        codes->shorter[t] = shorter;
    }
}

/* Builds the table of the code with these lengths, each at most MAX_CODE_BITS. The literals' must
 * come before the distances'. False unless the codewords use up all values of the input, or there
 * is only one, of one bit, or none. */
ON_BLOCK bool huffman_build(struct huffman *codes, enum alphabet alphabet, const uint8_t *lengths,
                            uint32_t symbols)
{
    const uint32_t root = alphabet == ALPHABET_DISTANCES ? DISTANCE_ROOT : 0;
    const uint32_t subtables = root == 0 ? (uint32_t)FIRST_SUBTABLE : codes->used;
    count_codewords(codes, lengths, symbols);
    const uint32_t end = codes->end[MAX_CODE_BITS];
    if (end != 1 << MAX_CODE_BITS && (end != codes->end[1] || codes->count[1] > 1))
        return false;
    EACH_THREAD (t) {
        if (t == 0 && root == 0)
            codes->used = FIRST_SUBTABLE;
        SHARE_OF (t, symbol, symbols) {
            const uint32_t *members = codes->members[lengths[symbol]];
            uint32_t place = codes->shorter[lengths[symbol]] +
                             bits_counted(low_bits(members[symbol / 32], symbol % 32));
            for (uint32_t i = 0; i < symbol / 32; i++)
                place += bits_counted(members[i]);
            if (lengths[symbol] > 0)
                codes->sorted[place] = entry_of_symbol(alphabet, symbol, lengths[symbol]);
        }
    }
    fill_tables(codes, codes->table + root,
                alphabet == ALPHABET_CODE_LENGTHS ? CODE_LENGTH_BITS : ROOT_BITS, subtables);
    return true;
}

/* The entry for the codeword that `input` starts with: a distance if the entry `before` was a
 * length. One function serves both, so that the threads of a warp take the same path. */
ON_BLOCK uint32_t huffman_entry(const struct huffman *codes, uint32_t before, uint32_t input)
{
    const uint32_t entry = codes->table[(before & ENTRY_LENGTH) | low_bits(input, ROOT_BITS)];
    return entry & ENTRY_LINK ? codes->table[(entry >> 16) + (input >> ROOT_BITS & entry & 31)]
                              : entry;
}
