/* The few sources of an array that are open at a time, shared by a rank's threads. */
#ifndef CUDIST_PART_CACHE_H
#define CUDIST_PART_CACHE_H

#include "src/storage/parts.h"

/* This many stay open, or as many as are in use. */
enum { OPEN_SOURCES = 32 };

struct part_cache {
    struct read_terms terms;
    size_t index_limit;         /* for each source's index of chunks */
    struct open_source *recent; /* a list, with the last one used first */
};

/* For any thread. Fails if the part's source cannot be opened, or is not the one that was
 * surveyed. */
bool part_cache_take(struct part_cache *cache, const struct part *part,
                     const struct dataset **source, struct error *error);

/* `read` is the last box that was read from the source, or null. If it reaches the end of the part,
 * the source is closed as soon as no thread uses it, so that the next one gets its memory: the
 * library takes over half a MiB for a file. */
void part_cache_give_back(struct part_cache *cache, const struct dataset *source,
                          const struct box *read);

void part_cache_close(struct part_cache *cache);

#endif
