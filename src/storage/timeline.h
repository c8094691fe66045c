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
    char *warning;     /* of a gap, or null */
};

/* The files as they are listed. The caller frees the stretches and the warning. */
struct timeline timeline_as_listed(const struct header *headers, size_t files);

/* The same for files with times: in order of those, unless the options name the axis. Sets
 * `joined`, apart from its paths and axis. Fails on unequal calendars, and on a time that two files
 * have. */
bool timeline_by_time(const struct header *headers, const struct text_list *paths,
                      const struct input_options *options, struct timeline *timeline,
                      struct times *joined, struct error *error);

#endif
