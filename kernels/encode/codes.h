/* Huffman's code for the counts of an alphabet's symbols, and the codewords for its lengths. */
#pragma once

#include "kernels/encode/alphabets.h"

enum { MAX_LEAVES = FIRST_DISTANCE };

struct tree_memory {
    uint32_t
        key[MAX_LEAVES]; /* a symbol's count and then its number, or 0 if it gets no codeword */
    uint32_t sorted[MAX_LEAVES], leaves;

    /* The leaves by rising weight, and then the other nodes as they are made. */
    uint32_t weight[2 * MAX_LEAVES];
    uint16_t parent[2 * MAX_LEAVES];
};

enum { KEY_SYMBOL_BITS = 9 };

/* Not every decoder takes a code of fewer than two symbols, so the first ones make up for those. */
ON_BLOCK void sort_leaves(struct tree_memory *tree, const uint32_t *count, uint32_t symbols)
{
    EACH_THREAD (t)
        if (t == 0)
            tree->leaves = 0;
    EACH_THREAD (t)
        SHARE_OF (t, i, symbols) {
            tree->key[i] = count[i] > 0 ? count[i] << KEY_SYMBOL_BITS | i : 0;
            if (count[i] > 0)
                atomic_add(&tree->leaves, 1);
        }
    EACH_THREAD (t)
        for (uint32_t i = 0; t == 0 && tree->leaves < 2; i++) {
            tree->leaves += count[i] == 0;
            tree->key[i] = count[i] == 0 ? 1 << KEY_SYMBOL_BITS | i : tree->key[i];
        }
    EACH_THREAD (t)
        SHARE_OF (t, i, symbols) {
            const uint32_t key = tree->key[i];
            uint32_t heavier = 0;
            for (uint32_t j = 0; key > 0 && j < symbols; j++)
                heavier += tree->key[j] > key;
            if (key > 0)
                tree->sorted[tree->leaves - 1 - heavier] = key;
        }
}

/* For one thread. The nodes are made in order of weight, so the two lightest are always among the
 * next leaves and the next nodes. */
ON_BLOCK void join_nodes(struct tree_memory *tree)
{
    const uint32_t leaves = tree->leaves;
    for (uint32_t made = leaves, leaf = 0, node = leaves; made < 2 * leaves - 1; made++) {
        uint32_t weight = 0;
        UNROLLED
        for (int child = 0; child < 2; child++) {
            const bool takes_leaf =
                leaf < leaves && (node == made || tree->weight[leaf] <= tree->weight[node]);
            const uint32_t lightest = takes_leaf ? leaf++ : node++;
            weight += tree->weight[lightest];
            tree->parent[lightest] = (uint16_t)made;
        }
        tree->weight[made] = weight;
    }
}

/* Sets the lengths of the alphabet's symbols, which were 0. While a codeword is too long, the
 * rarest symbols are taken to be twice as common. */
ON_BLOCK void choose_code(struct tree_memory *tree, enum alphabet alphabet, const uint32_t *count,
                          uint8_t *code_bits)
{
    const uint32_t first = alphabet_start(alphabet),
                   most = alphabet == ALPHABET_CODE_LENGTHS ? CODE_LENGTH_BITS : MAX_CODE_BITS;
    sort_leaves(tree, count + first, alphabet_start(alphabet + 1) - first);
    for (uint32_t least = 1;; least *= 2) {
        EACH_THREAD (t)
            SHARE_OF (t, i, tree->leaves) {
                const uint32_t own = tree->sorted[i] >> KEY_SYMBOL_BITS;
                tree->weight[i] = own > least ? own : least;
            }
        EACH_THREAD (t)
            if (t == 0)
                join_nodes(tree);
        bool is_too_long = false;
        EACH_THREAD_SETTING (t, is_too_long)
            SHARE_OF (t, i, tree->leaves) {
                uint32_t depth = 0;
                for (uint32_t node = i; node < 2 * tree->leaves - 2; node = tree->parent[node])
                    depth++;
                code_bits[first + low_bits(tree->sorted[i], KEY_SYMBOL_BITS)] = (uint8_t)depth;
                is_too_long |= depth > most;
            }
        if (!is_too_long)
            return;
    }
}

/* The symbol's codeword (RFC 1951, 3.2.2), with its first bit lowest. It must have one. */
ON_BLOCK uint32_t codeword_of(const uint8_t *code_bits, uint32_t number)
{
    const uint32_t alphabet = (number >= FIRST_DISTANCE) + (number >= FIRST_CODE_LENGTH),
                   bits = code_bits[number];
    uint32_t codeword = 0;
    for (uint32_t j = alphabet_start(alphabet); j < alphabet_start(alphabet + 1); j++) {
        const uint32_t other = code_bits[j];
        if (other > 0 && other < bits + (j < number))
            codeword += 1u << (bits - other);
    }
    return bits_reversed(codeword) >> (32 - bits);
}
