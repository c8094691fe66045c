/* The order in which the steps of a series' files follow one another. */
#pragma once

#include "src/array/headers.h"

/* Indices that follow one another in one file. */
struct segment {
    size_t file;
    uint64_t first, count;
};

struct timeline {
    struct segment *segment;
    size_t segments;
    size_t first_file; /* the one that starts it, whose units the times are given in */
    bool by_time;      /* and not as the files are listed */
    char *warning;     /* of a gap, or null */
};

/* The files as they are listed. The caller frees the segments and the warning. */
struct timeline timeline_as_listed(const struct header *headers, size_t files);

struct timeline_rules {
    enum overlap overlap;
    bool keeps_order;   /* of the files, as under --join */
    bool may_be_events; /* nothing says that the times are an axis */
    bool are_events;    /* something says that they are not */
};

/* The same for files with times, in order of those. Lists of events stay as they are listed. It
 * replaces `joined`, but leaves its axis. It fails on unequal calendars, on a time that two files
 * have, and on a step that sums up those of other files. */
bool timeline_by_time(const struct header *headers, const struct text_list *paths,
                      const struct timeline_rules *rules, struct timeline *timeline,
                      struct times *joined, struct error *error);

/* Fails unless a file's times can be joined with the first file's. The standard calendar and the
 * proleptic one have the same dates since 1582. The Julian has others, so a series of both would
 * have no one meaning for --sel and --by. */
bool timeline_check_clock(const struct header *headers, const struct text_list *paths, size_t file,
                          struct error *error);
