/* From literals and matches to bytes, with all threads at once.
 *
 * A window has a 16-bit mark for each byte of a stretch of the output. A literal or a match is
 * marked at its first byte, and a match again at every multiple of MARK_SPACING, so that each byte
 * finds its mark nearby. The window is then written a strip at a time. A byte of a match whose
 * source lies before the strip is read from the output. One whose source is in the strip points to
 * it, and takes over that byte's literal or pointer until it has a literal. Each such jump doubles
 * a pointer's reach, so even a chain through a whole strip takes only eleven. */
#pragma once

#include "kernels/common/deflate_format.h"

enum {
    GROUP_BYTES = 8, /* that a thread writes */
    STRIP_BYTES = BLOCK_THREADS * GROUP_BYTES,
    WINDOW_BYTES = 5 * STRIP_BYTES,
    MARK_SPACING = 32, /* a window starts at a multiple of this in the output */

    /* The place of its first byte. The byte before that then has a place above 0 too. */
    WINDOW_START = GROUP_BYTES,
    WINDOW_END = WINDOW_START + WINDOW_BYTES,

    /* A mark is 0 for none; this plus a byte; the negated distance of a match; or for a match that
     * repeats one byte, the place of that byte. */
    MARK_LITERAL = 0x4000,
};

/* All zeros between windows. */
union inflated_window {
    int16_t mark[WINDOW_END];
    struct four_words group[WINDOW_END / GROUP_BYTES];
};

ON_BLOCK void window_open(union inflated_window *window)
{
    EACH_THREAD (t) {
        const struct four_words no_marks = {{0, 0, 0, 0}};
        SHARE_OF (t, i, WINDOW_END / GROUP_BYTES)
            window->group[i] = no_marks;
    }
}

/* Repeats the mark at `first` for a match that ends before the place `end`. */
ON_BLOCK void window_mark_rest(union inflated_window *window, uint32_t first, uint32_t end,
                               int mark)
{
    const uint32_t next = ((first - WINDOW_START) | (MARK_SPACING - 1)) + 1 + WINDOW_START;
    if (next >= end)
        return;
    UNROLLED
    for (uint32_t step = 0; step < MAX_MATCH; step += MARK_SPACING)
        if (next + step < end)
            window->mark[next + step] = (int16_t)mark;
}

struct group {
    int byte[GROUP_BYTES]; /* MARK_LITERAL plus its value, or the place that it points to */
    bool points;           /* any does */
    bool changed;          /* since the window had it */
};

ON_BLOCK int mark_in(uint32_t pair, int which)
{
    return which ? (int)pair >> 16 : (int16_t)pair;
}

/* The last mark before a group, back to a multiple of MARK_SPACING, or 0. */
ON_BLOCK int mark_before(const union inflated_window *window, uint32_t first)
{
    uint32_t pair = 0;
    for (; pair == 0 && (first - WINDOW_START) % MARK_SPACING != 0; first -= GROUP_BYTES) {
        const struct four_words marks = window->group[first / GROUP_BYTES - 1];
        UNROLLED
        for (int i = 0; i < 4; i++)
            pair = marks.word[i] ? marks.word[i] : pair;
    }
    return mark_in(pair, pair >> 16 != 0);
}

ON_BLOCK bool has_pointers(const struct group *group)
{
    int least = MARK_LITERAL;
    UNROLLED
    for (int i = 0; i < GROUP_BYTES; i++)
        least = group->byte[i] < least ? group->byte[i] : least;
    return least < MARK_LITERAL;
}

/* For the group at the place `first`. The output has the bytes before the place `written`. The
 * first groups of a window may start before that. Those bytes have no mark, and are loaded so that
 * they can be written again unchanged.
 *
 * Every byte loads something, if only from one spare place, so that the loads are in flight
 * together. */
ON_BLOCK void read_group(const union inflated_window *window, const uint8_t *out, uint32_t origin,
                         int first, int written, struct group *group)
{
    const struct four_words marks = window->group[(uint32_t)first / GROUP_BYTES];
    int mark = mark_in(marks.word[0], 0) ? 0 : mark_before(window, first), loaded[GROUP_BYTES];
    UNROLLED
    for (int i = 0; i < GROUP_BYTES; i++) {
        const int own = mark_in(marks.word[i / 2], i % 2);
        mark = own ? own : mark;
        group->byte[i] = mark > 0 ? mark : first + i + mark;
        loaded[i] = out[origin + (group->byte[i] < written ? group->byte[i] : written)];
    }
    UNROLLED
    for (int i = 0; i < GROUP_BYTES; i++)
        group->byte[i] = group->byte[i] < written ? MARK_LITERAL + loaded[i] : group->byte[i];
    group->points = has_pointers(group);
}

ON_BLOCK void follow_pointers(const union inflated_window *window, struct group *group)
{
    UNROLLED
    for (int i = 0; i < GROUP_BYTES; i++)
        if (group->byte[i] < MARK_LITERAL)
            group->byte[i] = window->mark[group->byte[i]];
    group->points = has_pointers(group);
}

ON_BLOCK struct four_words packed_marks(const int *byte)
{
    struct four_words packed;
    UNROLLED
    for (int i = 0; i < 4; i++)
        packed.word[i] = byte[2 * i] + byte[2 * i + 1] * 0x10000;
    return packed;
}

ON_BLOCK uint32_t packed_bytes(const int *byte)
{
    const uint32_t even = byte[0] + byte[2] * 0x10000, odd = byte[1] + byte[3] * 0x10000;
    return (even & 0x00ff00ff) | (odd << 8 & 0xff00ff00);
}

/* Bytes from `end` to the end of their group are rubbish. */
ON_BLOCK void write_strip(union inflated_window *window, uint8_t *out, uint32_t origin,
                          uint32_t strip, uint32_t written, uint32_t end)
{
    struct group own[OWNERS] = {{{0}, false, false}};
    bool points = false;
    EACH_THREAD_SETTING (t, points) {
        struct group *group = &own[OWN(t)];
        const uint32_t first = strip + t * GROUP_BYTES;
        group->changed = first < end;
        if (first < end)
            read_group(window, out, origin, (int)first, (int)written, group);
        points |= group->points;
    }
    while (points) {
        EACH_THREAD (t) {
            if (own[OWN(t)].changed)
                window->group[strip / GROUP_BYTES + t] = packed_marks(own[OWN(t)].byte);
        }
        points = false;
        EACH_THREAD_SETTING (t, points) {
            struct group *group = &own[OWN(t)];
            group->changed = group->points;
            if (group->points)
                follow_pointers(window, group);
            points |= group->points;
        }
    }
    EACH_THREAD (t) {
        const uint32_t first = strip + t * GROUP_BYTES;
        const struct four_words no_marks = {{0, 0, 0, 0}};
        const struct two_words bytes = {
            {packed_bytes(own[OWN(t)].byte), packed_bytes(own[OWN(t)].byte + 4)}};
        if (first < end)
            *(struct two_words *)(out + (origin + first)) = bytes;
        window->group[first / GROUP_BYTES] = no_marks;
    }
}

/* Writes the places from `written` to before `end`, and clears the marks. `origin` plus a place is
 * an index of `out`, modulo 2^32. `written` is among the first MARK_SPACING places, and has a mark.
 * No match may reach back past the start of the output, which needs room up to a multiple of
 * GROUP_BYTES. */
ON_BLOCK void window_write(union inflated_window *window, uint8_t *out, uint32_t origin,
                           uint32_t written, uint32_t end)
{
    for (uint32_t strip = WINDOW_START; strip < end; strip += STRIP_BYTES)
        write_strip(window, out, origin, strip, strip > written ? strip : written, end);
}
