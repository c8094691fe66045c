#include "src/storage/part_cache.h"

#include <pthread.h>
#include <stdlib.h>

/* Guards every cache's list. It is held only briefly and never while waiting for the library, so a
 * thread that opens one file holds up none that reads another. */
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;

struct open_source {
    struct dataset dataset; /* first, so that it leads back here */
    const struct part *part;
    int users;
    bool finished;
    struct open_source *next;
};

static void close_source(struct open_source *source)
{
    dataset_close(&source->dataset);
    free(source);
}

static void close_unused(struct part_cache *cache, int kept)
{
    struct open_source *unused = NULL;
    pthread_mutex_lock(&list_lock);
    for (struct open_source **link = &cache->recent; *link;) {
        struct open_source *source = *link;
        if (source->users > 0 || (!source->finished && kept > 0)) {
            kept--;
            link = &source->next;
        } else {
            *link = source->next;
            source->next = unused;
            unused = source;
        }
    }
    pthread_mutex_unlock(&list_lock);
    for (struct open_source *next; unused; unused = next) {
        next = unused->next;
        h5_lock();
        close_source(unused);
        h5_unlock();
    }
}

static struct open_source *open_source(struct part_cache *cache, const struct part *part,
                                       struct error *error)
{
    struct open_source *source = allocate(1, sizeof *source);
    struct dataset *dataset = &source->dataset;
    struct stat status = {0};
    close_unused(cache, OPEN_SOURCES - 1);
    bool ok = mapping_open(part->mapping, NULL, dataset, error);
    if (ok)
        fstat(dataset->descriptor, &status);
    if (!ok || !source_unchanged(part->mapping->file, &part->traits.status, &status, error)) {
        close_source(source);
        return NULL;
    }
    struct read_terms terms = cache->terms;
    terms.type = part->traits.type;
    terms.library_only |= !part->is_box;
    dataset_prepare(dataset, &terms, &part->in_source, cache->index_limit);
    source->part = part;
    return source;
}

/* Takes the part's source if it is open, or else `opened`, which may be null. */
static struct open_source *take(struct part_cache *cache, const struct part *part,
                                struct open_source *opened)
{
    pthread_mutex_lock(&list_lock);
    struct open_source **link = &cache->recent;
    while (*link && (*link)->part != part)
        link = &(*link)->next;
    struct open_source *source = *link ? *link : opened;
    if (*link)
        *link = source->next;
    if (source) {
        source->users++;
        source->next = cache->recent;
        cache->recent = source;
    }
    pthread_mutex_unlock(&list_lock);
    return source;
}

bool part_cache_take(struct part_cache *cache, const struct part *part,
                     const struct dataset **dataset, struct error *error)
{
    struct open_source *source = take(cache, part, NULL);
    if (!source) {
        h5_lock();
        source = take(cache, part, NULL);
        source = source ? source : take(cache, part, open_source(cache, part, error));
        h5_unlock();
    }
    if (source)
        *dataset = &source->dataset;
    return source != NULL;
}

static bool reaches_end(const struct box *read, const struct box *part)
{
    bool reaches = true;
    for (int d = 0; d < read->ndim; d++)
        reaches &= read->start[d] + read->size[d] >= part->start[d] + part->size[d];
    return reaches;
}

void part_cache_give_back(struct part_cache *cache, const struct dataset *dataset,
                          const struct box *read)
{
    struct open_source *source = (struct open_source *)dataset;
    const bool finished = read && reaches_end(read, &source->part->in_source);
    pthread_mutex_lock(&list_lock);
    source->users--;
    source->finished = finished;
    pthread_mutex_unlock(&list_lock);
    if (finished)
        close_unused(cache, OPEN_SOURCES);
}

void part_cache_close(struct part_cache *cache)
{
    close_unused(cache, 0);
}
