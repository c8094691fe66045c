/* The first look at the files of a series. The ranks share it out, and tell each other what they
 * found. */
#ifndef CUDIST_HEADERS_H
#define CUDIST_HEADERS_H

#include "src/storage/input.h"

struct header {
    struct member member;
    uint64_t
        length; /* along the axis that joins them: the variable's, or more if it has more times */
    struct times times; /* without paths; empty unless the series has times */
    char *dates;        /* the units of the variable itself, if it holds dates */
};

/* Collective. Checks each file against the input's own dataset, which is the first. The caller
 * frees the headers, one for each path, after a failure too. */
bool headers_read(const struct input *input, const struct team *team, const struct text_list *paths,
                  struct header **headers, struct error *error);
void headers_free(struct header *headers, size_t count);

#endif
