/* The symbols of a compressed block, decoded by all threads at once.
 *
 * In a round, each thread takes a stretch of the input and guesses that a symbol starts there. It
 * then starts again where the thread before it really ended, until no start changes. That is soon,
 * because a Huffman code that is read from the wrong bit tends to fall back into step. Every pass
 * settles at least one more thread, so there are at most as many as threads. The sum of the earlier
 * threads' bytes then tells each where its own go. */
#pragma once

#include "kernels/decode/stream.h"

/* A thread's exit is the bit after its last symbol, with any of these flags. */
enum {
    EXIT_END = ENTRY_END << 16,
    EXIT_RESERVED = ENTRY_RESERVED << 16,
    EXIT_NO_INPUT = EXIT_RESERVED << 1,
    EXIT_STOPS = EXIT_END | EXIT_RESERVED | EXIT_NO_INPUT,
};

struct stretch {
    uint32_t start, exit, bytes;
    bool moved; /* `start` is new */
};

/* Takes the codeword at `*bit`. */
ON_BLOCK uint32_t next_entry(const struct inflate_memory *memory, uint32_t before, uint32_t *bit,
                             uint32_t *value)
{
    const uint32_t input = peek(memory, *bit), entry = huffman_entry(&memory->codes, before, input);
    *value = entry_value(entry, input);
    *bit += entry_bits(entry);
    return entry;
}

/* Counts the bytes of the symbols that start before `end`. A match's distance counts for the byte
 * that the value of its length leaves out. */
ON_BLOCK void walk(const struct inflate_memory *memory, uint32_t end, struct stretch *stretch)
{
    uint32_t bit = stretch->start, entry = 0, bytes = 0, value;
    do {
        entry = next_entry(memory, entry, &bit, &value);
        bytes += entry & ENTRY_LENGTH ? value : 1;
    } while ((bit < end || entry & ENTRY_LENGTH) && !(entry & (ENTRY_END | ENTRY_RESERVED)));
    stretch->exit = bit | (entry & (ENTRY_END | ENTRY_RESERVED)) << 16;
    stretch->bytes = bytes - ((entry & ENTRY_END) != 0);
}

/* Finds the true starts. Returns the first thread that stops, or else the last thread. */
ON_BLOCK uint32_t find_starts(struct inflate_memory *memory, const struct stream *stream,
                              struct stretch *own)
{
    const uint32_t input_end = stream->end_bit - stream->bit / 32 * 32;
    EACH_THREAD (t) {
        stage_share(memory, stream, t, STAGED_WORDS);
        own[OWN(t)].start = t > 0 ? t * STRETCH_WORDS * 32 : stream->bit % 32;
        own[OWN(t)].moved = true;
        if (t == 0)
            memory->first_stop[0] = BLOCK_THREADS - 1;
    }
    for (uint32_t parity = 0;; parity ^= 1) {
        EACH_THREAD (t) {
            struct stretch *stretch = &own[OWN(t)];
            if (stretch->start >= input_end)
                stretch->exit = EXIT_NO_INPUT;
            else if (stretch->moved)
                walk(memory, lesser((t + 1) * STRETCH_WORDS * 32, input_end), stretch);
            memory->exit[t] = stretch->exit;
            if (stretch->exit & EXIT_STOPS)
                atomic_lower(&memory->first_stop[parity], t);
            if (t == 0)
                memory->first_stop[parity ^ 1] = BLOCK_THREADS - 1;
        }
        const uint32_t last = memory->first_stop[parity];
        bool unsettled = false;
        /* Threads after one that stops go on too, since it may have stopped only by its guess. */
        EACH_THREAD_SETTING (t, unsettled) {
            struct stretch *stretch = &own[OWN(t)];
            const uint32_t before = t > 0 ? memory->exit[t - 1] : stretch->start;
            stretch->moved = !(before & EXIT_STOPS) && before != stretch->start;
            stretch->start = stretch->moved ? before : stretch->start;
            unsettled |= stretch->moved && t <= last;
        }
        if (!unsettled)
            return last;
    }
}

/* A thread's way through its symbols once more, which goes on from window to window. */
struct marker {
    uint32_t bit;
    uint32_t at, end; /* in the output */
    int mark;         /* of the last symbol, or 0 */
};

/* Gives each thread up to `last` its place in the output, and returns the bytes of them all. */
ON_BLOCK uint32_t place_stretches(struct inflate_memory *memory, const struct stretch *stretches,
                                  uint32_t last, uint32_t written, struct marker *own)
{
    uint32_t before[OWNERS];
    EACH_THREAD (t)
        memory->bytes.term[t] = t <= last ? stretches[OWN(t)].bytes : 0;
    const uint32_t total = scan_terms(&memory->bytes, before);
    EACH_THREAD_ALONE (t) {
        struct marker *marker = &own[OWN(t)];
        marker->at = written + before[OWN(t)];
        marker->end = marker->at + memory->bytes.term[t];
        marker->bit = stretches[OWN(t)].start;
        marker->mark = 0;
    }
    return total;
}

/* Marks the thread's symbols in the window for the output from `base` to `top`. False if a match
 * reaches back past the start of the output. */
ON_BLOCK bool mark_symbols(struct inflate_memory *memory, uint32_t base, uint32_t top,
                           struct marker *marker)
{
    union inflated_window *window = &memory->window;
    const uint32_t origin = base - WINDOW_START, window_end = top - origin;
    int mark = marker->mark, reach = 0; /* the least place in the output of a source */
    /* A match that the window before has cut goes on; a run does so from that window's last byte.
     */
    if (mark > 0 && mark < MARK_LITERAL)
        mark = WINDOW_START - 1;
    if (mark != 0 && marker->at > base) {
        window->mark[WINDOW_START] = (int16_t)mark;
        window_mark_rest(window, WINDOW_START, lesser(marker->at - origin, window_end), mark);
    }
    for (const uint32_t end = lesser(marker->end, top); marker->at < end;) {
        const uint32_t place = marker->at - origin;
        uint32_t value, distance;
        const uint32_t entry = next_entry(memory, 0, &marker->bit, &value);
        if (entry & ENTRY_LENGTH) {
            next_entry(memory, ENTRY_LENGTH, &marker->bit, &distance);
            const int source = (int)(marker->at - distance);
            reach = source < reach ? source : reach;
            /* After a literal or a run, a run is more of the same. */
            mark = distance > 1 ? -(int)distance : mark > 0 ? mark : (int)place - 1;
            window_mark_rest(window, place, lesser(place + value + 1, window_end), mark);
            marker->at += value;
        } else {
            mark = MARK_LITERAL + (int)value;
        }
        window->mark[place] = (int16_t)mark;
        marker->at++;
    }
    marker->mark = mark;
    return reach == 0;
}

/* Decodes from the stream's place to the end of the block, with the codes that are built. */
ON_BLOCK enum verdict decode_symbols(struct inflate_memory *memory, struct stream *stream)
{
    for (uint32_t exit = 0; !(exit & EXIT_END);) {
        struct stretch stretches[OWNERS];
        struct marker markers[OWNERS];
        const uint32_t last = find_starts(memory, stream, stretches);
        exit = memory->exit[last];
        if (exit & (EXIT_RESERVED | EXIT_NO_INPUT))
            return exit & EXIT_RESERVED ? VERDICT_DECLINED : VERDICT_CORRUPT;
        stream_advance(stream, exit & ~EXIT_END);
        const uint32_t bytes = place_stretches(memory, stretches, last, stream->written, markers);
        if (stream->bit > stream->end_bit || bytes > stream->size - stream->written)
            return VERDICT_CORRUPT;
        for (const uint32_t end = stream->written + bytes; stream->written < end;) {
            const uint32_t base = stream->written / MARK_SPACING * MARK_SPACING;
            const uint32_t top = lesser(end, base + WINDOW_BYTES);
            bool too_far = false;
            EACH_THREAD_SETTING (t, too_far)
                too_far |= !mark_symbols(memory, base, top, &markers[OWN(t)]);
            if (too_far)
                return VERDICT_CORRUPT;
            const uint32_t origin = base - WINDOW_START;
            window_write(&memory->window, stream->out, origin, stream->written - origin,
                         top - origin);
            stream->written = top;
        }
    }
    return VERDICT_DECODED;
}
