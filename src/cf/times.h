/* The times of a variable. */
#pragma once

#include "src/cf/clock.h"
#include "src/core/sequence.h"

/* They are held in memory: even steps in next to none, and the least regular at 16 bytes each. */
enum { MAX_TIMES = 1 << 26 };

struct times {
    /* Where they are. For dates as text, `path` may have the starts of the steps and `bounds_path`
     * their ends. */
    char *path, *bounds_path; /* of the variables; null if there is none */
    int axis;                 /* NO_AXIS for a scalar */
    bool is_coordinate;       /* of that axis, rather than another variable along it */
    bool is_text;
    bool is_climatology; /* the bounds are those of the years that were pooled */

    /* What they are, once they are read. Dates as text get units that cudist makes up. */
    bool are_read, has_bounds;
    bool is_shifted;        /* from what the file has, by --shift */
    char *units, *calendar; /* the second may be null */
    struct clock clock;
    instant precision; /* of the least precise */
    uint64_t count;
    struct sequence value, bounds[2];
};

static inline instant times_at(const struct times *times, uint64_t index)
{
    return sequence_at(&times->value, index);
}

/* The earlier bound of a step for side 0, and the later for 1. Without bounds both are its time. */
instant times_bound(const struct times *times, uint64_t index, int side);

/* A length of time, or a number of the calendar's months. */
struct time_shift {
    instant length;
    int64_t months;
};

/* Reads "-1h", "30 min" or "6 months". */
bool time_shift_parse(const char *text, struct time_shift *shift, struct error *error);

/* Moves times that are dates, and their bounds. */
void times_shift(struct times *times, struct time_shift shift);

/* True if each is later than the one before, and none is missing. */
bool times_rise(const struct times *times);

size_t times_bytes(const struct times *times);

void times_free(struct times *times);

/* True for "time", and for the name of their variable. */
bool times_are_called(const struct times *times, const char *word);

/* Fails with the reason why their units or calendar could not be read. */
bool times_are_dates(const struct times *times, struct error *error);

/* True if an instant of one means the same in the other. */
bool times_agree(const struct times *a, const struct times *b);

/* Where a step belongs: the middle of its bounds, unless it has none or they span several years'
 * steps, as a climatology's do. */
instant times_middle(const struct times *times, uint64_t index);

/* A date, or else the number. */
struct phrase times_describe(const struct times *times, instant when);
