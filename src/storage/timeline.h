/* The order in which the steps of a series' files follow one another. */
#ifndef CUDIST_TIMELINE_H
#define CUDIST_TIMELINE_H

#include "src/storage/headers.h"

/* Indices that follow one another in one file. */
struct stretch {
    size_t file;
    uint64_t first, count;
};

struct timeline {
    struct stretch *stretch;
    size_t stretches;
    size_t first_file; /* the one that starts it, whose units the times are given in */
    bool by_time;      /* and not as the files are listed */
    char *warning;     /* of a gap, or null */
};

/* The files as they are listed. The caller frees the stretches and the warning. */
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

/* For files that are stacked: a stretch for each, of the times that all of them have. */
bool timeline_in_common(const struct header *headers, const struct text_list *paths,
                        struct timeline *timeline, struct shared_times *shared,
                        struct error *error);

#endif
