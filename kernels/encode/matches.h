/* Finding the matches of a window of a segment.
 *
 * Every byte is offered a match at each of the strides, and one at the last place whose next bytes
 * had the same hash. It takes the one that saves most, unless the next byte's saves more. Which of
 * those matches are used then depends on where the one before ends. So each thread works out, for
 * every byte of its span, where a parse through that byte leaves the span, and one thread follows
 * that from span to span. */
#pragma once

#include "kernels/encode/alphabets.h"

enum {
    HASH_BITS = 12,
    HISTORY_BYTES = 1 << 14, /* before the segment, that are hashed too */
    PROBED_BYTES = 8,        /* of a hashed match, that are compared for every byte */

    GOOD_BYTES = 16, /* of a match at a stride, beside which no more of those are compared */

    /* A match from a window's end reaches into so many more spans. */
    MASKED_SPANS = WINDOW_SPANS + MAX_MATCH / SPAN_BYTES + 1,

    COST_UNIT = 16, /* costs are in this part of a bit */
};

struct search_memory {
    uint32_t last[1 << HASH_BITS]; /* the place plus 1 */

    /* For each byte, first the hashed match with its probed length in the spare byte, and then the
     * chosen match with its exit: how far past the span's end the parse goes on. A word after each
     * span keeps the threads in different banks. */
    uint32_t choice[WINDOW_SPANS * (SPAN_BYTES + 1)];

    uint32_t equal[STRIDES][MASKED_SPANS]; /* a bit for each byte that repeats at that stride */
    uint8_t entry[WINDOW_SPANS];
    uint32_t next; /* the place of the parse's next symbol */
};

struct search {
    const struct segment *segment;
    const uint32_t *stride;
    uint32_t literal_cost;
    uint32_t from, bytes; /* of the window */
};

ON_BLOCK uint32_t *choice_at(struct search_memory *memory, uint32_t in_window)
{
    return &memory->choice[in_window + in_window / SPAN_BYTES];
}

ON_BLOCK uint32_t hash_of(uint32_t bytes)
{
    return bytes * 0x9e3779b1 >> (32 - HASH_BITS);
}

/* Of a run, only the start is entered. That gives the longest match, and spares the threads from
 * meeting at one entry. */
ON_BLOCK void enter_place(struct search_memory *memory, const struct segment *segment,
                          uint32_t place, uint32_t bytes)
{
    if (place + 4 <= segment->to &&
        (place == 0 || bytes != 0x01010101 * byte_at(segment, place - 1)))
        atomic_raise(&memory->last[hash_of(bytes)], place + 1);
}

ON_BLOCK void search_begin(struct search_memory *memory, const struct segment *segment)
{
    EACH_THREAD (t) {
        SHARE_OF (t, i, 1 << HASH_BITS)
            memory->last[i] = 0;
        if (t == 0)
            memory->next = segment->from;
    }
    EACH_THREAD (t)
        SHARE_OF (t, i, lesser(segment->from, HISTORY_BYTES)) {
            const uint32_t place = segment->from - 1 - i;
            enter_place(memory, segment, place, four_bytes_at(segment, place));
        }
}

/* The bytes from `place` on, up to `most`, that repeat those `distance` before. */
ON_BLOCK uint32_t repeating_bytes(const struct segment *segment, uint32_t place, uint32_t distance,
                                  uint32_t most)
{
    for (uint32_t length = 0; length < most; length += 4) {
        const uint32_t changed = four_bytes_at(segment, place + length) ^
                                 four_bytes_at(segment, place + length - distance);
        if (changed)
            return lesser(length + lowest_bit(changed) / 8, most);
    }
    return most;
}

/* The threads take a byte each in a round, and see what earlier rounds have entered. So the result
 * does not depend on their order. */
ON_BLOCK void look_up_hashes(struct search_memory *memory, const struct search *search)
{
    const struct segment *segment = search->segment;
    for (uint32_t round = 0; round < search->bytes; round += BLOCK_THREADS) {
        uint32_t bytes[OWNERS];
        EACH_THREAD (t) {
            const uint32_t place = search->from + round + t;
            const bool has_hash = place + 4 <= segment->to;
            bytes[OWN(t)] = has_hash ? four_bytes_at(segment, place) : 0;
            const uint32_t last = has_hash ? memory->last[hash_of(bytes[OWN(t)])] : 0;
            *choice_at(memory, round + t) =
                last > 0 && place + 1 - last <= MAX_DISTANCE ? (place + 1 - last) << 16 : 0;
        }
        EACH_THREAD (t)
            enter_place(memory, segment, search->from + round + t, bytes[OWN(t)]);
    }
    EACH_THREAD (t)
        SHARE_OF (t, i, search->bytes) {
            uint32_t *choice = choice_at(memory, i);
            const uint32_t place = search->from + i;
            if (*choice)
                *choice |= repeating_bytes(segment, place, *choice >> 16,
                                           lesser(PROBED_BYTES, segment->to - place));
        }
}

/* A bit for each byte of the word that is 0. */
ON_BLOCK uint32_t zero_bytes(uint32_t word)
{
    const uint32_t tops = ~(((word & 0x7f7f7f7f) + 0x7f7f7f7f) | word) & 0x80808080;
    return tops * 0x00204081 >> 28;
}

/* Words that start before the stride or past the segment's end have no bits. */
ON_BLOCK void compare_at_strides(struct search_memory *memory, const struct search *search)
{
    const struct segment *segment = search->segment;
    EACH_THREAD (t)
        SHARE_OF (t, i, STRIDES * MASKED_SPANS) {
            const uint32_t stride = search->stride[i / MASKED_SPANS],
                           start = search->from + i % MASKED_SPANS * SPAN_BYTES;
            uint32_t equal = 0;
            UNROLLED
            for (uint32_t k = 0; k < SPAN_BYTES; k += 4)
                if (stride > 0 && start + k >= stride && start + k < segment->to)
                    equal |= zero_bytes(load_constant(segment->plane + (start + k) / 4) ^
                                        four_bytes_at(segment, start + k - stride))
                             << k;
            memory->equal[i / MASKED_SPANS][i % MASKED_SPANS] = equal;
        }
}

/* The bits that are set from the start of `equal` on, as far as a match can reach. */
ON_BLOCK uint32_t leading_repeats(const uint32_t *equal)
{
    uint32_t words = 0;
    while (words < MAX_MATCH / SPAN_BYTES && equal[words] == UINT32_MAX)
        words++;
    return SPAN_BYTES * words + lowest_bit(~equal[words] | 1u << 31);
}

struct offer {
    struct match match;
    int saving;
};

/* A match costs its distance's extra bits, and about 10 for the rest. A stride is so common that
 * its codeword is shorter. */
ON_BLOCK void consider(const struct search *search, uint32_t length, uint32_t distance,
                       bool is_stride, struct offer *best)
{
    const uint32_t cost = COST_UNIT * (highest_bit(distance | 2) + (is_stride ? 8 : 9));
    const struct offer offer = {{length, distance},
                                (int)(length * search->literal_cost) - (int)cost};
    if (length >= MIN_MATCH && offer.saving > best->saving)
        *best = offer;
}

/* For one thread. Going backwards, a match is mostly one byte longer than the next byte's. */
ON_BLOCK void choose_in_span(struct search_memory *memory, const struct search *search,
                             uint32_t span)
{
    const struct segment *segment = search->segment;
    const uint32_t start = search->from + span * SPAN_BYTES;
    uint32_t *choice = choice_at(memory, span * SPAN_BYTES), equal[STRIDES], repeats[STRIDES];
    struct match hashed = {0, 0};
    int next_saving = 0;
    UNROLLED
    for (int s = 0; s < STRIDES; s++) {
        equal[s] = memory->equal[s][span];
        repeats[s] = leading_repeats(&memory->equal[s][span + 1]);
    }
    for (uint32_t k = SPAN_BYTES; k-- > 0;) {
        const uint32_t place = start + k, left = place < segment->to ? segment->to - place : 0,
                       most = lesser(lesser(MAX_MATCH, left), UINT8_MAX + SPAN_BYTES - k),
                       found = left > 0 ? choice[k] : 0, probed = found & 0xff;
        struct offer best = {{0, 0}, 0};
        UNROLLED
        for (int s = 0; s < STRIDES; s++) {
            repeats[s] = equal[s] >> k & 1 ? repeats[s] + 1 : 0;
            consider(search, lesser(repeats[s], most), search->stride[s], true, &best);
        }
        if (probed < PROBED_BYTES || best.match.length >= GOOD_BYTES)
            hashed.length = probed;
        else if (found >> 16 == hashed.distance)
            hashed.length = lesser(hashed.length + 1, most);
        else
            hashed.length = repeating_bytes(segment, place, found >> 16, most);
        hashed.distance = found >> 16;
        consider(search, hashed.length, hashed.distance, false, &best);
        const bool is_taken = best.saving > 0 && best.saving >= next_saving;
        const uint32_t next = k + (is_taken ? best.match.length : 1),
                       exit = next < SPAN_BYTES ? choice[next] & 0xff : next - SPAN_BYTES;
        choice[k] = is_taken ? match_packed(best.match, exit) : exit;
        next_saving = best.saving;
    }
}

/* For one thread. Keeps the span's part of the parse, and counts its symbols. */
ON_BLOCK uint32_t keep_span(struct search_memory *memory, const struct search *search,
                            uint32_t span, uint32_t *count)
{
    const struct segment *segment = search->segment;
    const uint32_t start = search->from + span * SPAN_BYTES,
                   end = lesser(SPAN_BYTES, segment->to - start),
                   *choice = choice_at(memory, span * SPAN_BYTES);
    uint32_t matches = 0, matched = 0;
    for (uint32_t k = memory->entry[span]; k < end;) {
        const struct match match = match_unpacked(choice[k]);
        if (match.length == 0) {
            atomic_add(&count[byte_at(segment, start + k++)], 1);
            continue;
        }
        atomic_add(&count[length_symbol(match.length).number], 1);
        atomic_add(&count[distance_symbol(match.distance).number], 1);
        *span_word(segment, start, ++matches) = match_packed(match, k);
        matched += match.length;
        k += match.length;
    }
    *span_word(segment, start, 0) = span_head(memory->entry[span], matches);
    return matched;
}

/* Adds to the counts of the symbols, and to `*matched` the bytes that are in matches. */
ON_BLOCK void search_window(struct search_memory *memory, const struct search *search,
                            uint32_t *count, uint32_t *matched)
{
    look_up_hashes(memory, search);
    compare_at_strides(memory, search);
    EACH_THREAD (t) {
        memory->entry[t] = SPAN_BYTES;
        if (t * SPAN_BYTES < search->bytes)
            choose_in_span(memory, search, t);
    }
    EACH_THREAD (t)
        if (t == 0) {
            uint32_t at = memory->next - search->from;
            while (at < search->bytes) {
                memory->entry[at / SPAN_BYTES] = at % SPAN_BYTES;
                at = (at / SPAN_BYTES + 1) * SPAN_BYTES + (*choice_at(memory, at) & 0xff);
            }
            memory->next = search->from + at;
        }
    EACH_THREAD (t)
        if (t * SPAN_BYTES < search->bytes)
            atomic_add(matched, keep_span(memory, search, t, count));
}
