/* Deflate's three alphabets, numbered as one: the literals with the lengths, then the distances,
 * and then the code lengths. */
#pragma once

#include "kernels/encode/segment.h"

enum {
    END_OF_BLOCK = 256,
    FIRST_DISTANCE = 286,
    FIRST_CODE_LENGTH = FIRST_DISTANCE + 30,
    ALL_SYMBOLS = FIRST_CODE_LENGTH + CODE_LENGTH_SYMBOLS,

    /* A header starts with the block's type, three counts, and the code of the code lengths. */
    HEADER_START_BITS = 3 + 5 + 5 + 4 + 3 * CODE_LENGTH_SYMBOLS,
};

ON_BLOCK uint32_t alphabet_start(uint32_t alphabet)
{
    return alphabet == ALPHABET_LITERALS       ? 0
           : alphabet == ALPHABET_DISTANCES    ? FIRST_DISTANCE
           : alphabet == ALPHABET_CODE_LENGTHS ? FIRST_CODE_LENGTH
                                               : ALL_SYMBOLS;
}

struct symbol {
    uint32_t number;
    uint32_t extra; /* the bits that follow its codeword */
};

/* The tables of RFC 1951, 3.2.5 and 3.2.7, as formulas. */
ON_BLOCK uint32_t extra_bits_of(uint32_t number)
{
    if (number >= FIRST_CODE_LENGTH) {
        const uint32_t own = number - FIRST_CODE_LENGTH;
        return own < 16 ? 0 : own == 18 ? 7 : own - 14;
    }
    if (number >= FIRST_DISTANCE)
        return number < FIRST_DISTANCE + 2 ? 0 : (number - FIRST_DISTANCE) / 2 - 1;
    return number < 261 || number == 285 ? 0 : (number - 261) / 4;
}

ON_BLOCK struct symbol length_symbol(uint32_t length)
{
    const uint32_t over = length - MIN_MATCH, bits = highest_bit(over | 4) - 2;
    const struct symbol longest = {285, 0},
                        other = {257 + 4 * bits + (over >> bits), low_bits(over, bits)};
    return length == MAX_MATCH ? longest : other;
}

ON_BLOCK struct symbol distance_symbol(uint32_t distance)
{
    const uint32_t over = distance - 1, bits = highest_bit(over | 2) - 1;
    const struct symbol symbol = {FIRST_DISTANCE + 2 * bits + (over >> bits), low_bits(over, bits)};
    return symbol;
}

/* A header gives the lengths of the first two codes with their runs shortened. This is its symbol
 * for the length in place `i`, or false if the symbol of an earlier place covers that. */
ON_BLOCK bool header_symbol_at(const uint8_t *code_bits, uint32_t i, struct symbol *symbol)
{
    const uint32_t bits = code_bits[i], longest = bits > 0 ? 6 : 138;
    uint32_t start = i, end = i + 1;
    while (start > 0 && code_bits[start - 1] == bits)
        start--;
    while (end < FIRST_CODE_LENGTH && code_bits[end] == bits)
        end++;
    start += bits > 0; /* only a length that has been given can be repeated */
    const uint32_t piece = i < start ? i : i - (i - start) % longest,
                   count = i < start ? 1 : lesser(end - piece, longest);
    symbol->number = FIRST_CODE_LENGTH + (count < 3 ? bits : bits > 0 ? 16 : count < 11 ? 17 : 18);
    symbol->extra = count < 3 ? 0 : count - (count < 11 ? 3 : 11);
    return count < 3 || i == piece;
}
