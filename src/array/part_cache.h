/* The few sources of an array that are open at a time, shared by a rank's threads. */
#pragma once

#include "src/array/parts.h"
#include "src/core/box.h"
#include "src/core/error.h"
#include "src/format/access.h"

#include <pthread.h>

struct part_cache {
    struct read_terms terms;
    size_t index_limit;         /* for each source's index of chunks */
    struct open_source *recent; /* a list, with the last one used first */

    /* Guards the list. It is held only briefly and never while waiting for formats_lock, so a
     * thread that opens one file holds up none that reads another. */
    pthread_mutex_t lock;
};

/* For any thread. Fails if the part's source cannot be opened, or is not the one that was
 * surveyed. */
bool part_cache_take(struct part_cache *cache, const struct part *part,
                     const struct access **source, struct error *error);

/* `read` is the last box that was read from the source, or null. If it reaches the end of the part,
 * the source is closed as soon as no thread uses it, so that the next one gets its memory: the
 * library takes over half a MiB for a file. */
void part_cache_give_back(struct part_cache *cache, const struct access *source,
                          const struct box *read);

void part_cache_close(struct part_cache *cache);
