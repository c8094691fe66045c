#include "src/storage/part_cache.h"

#include <stdlib.h>

/* Guarded by the library's lock, which opening and closing need anyway. */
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
    for (struct open_source **link = &cache->recent; *link;) {
        struct open_source *source = *link;
        if (source->users > 0 || (!source->finished && kept > 0)) {
            kept--;
            link = &source->next;
        } else {
            *link = source->next;
            close_source(source);
        }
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

bool part_cache_take(struct part_cache *cache, const struct part *part,
                     const struct dataset **dataset, struct error *error)
{
    h5_lock();
    struct open_source **link = &cache->recent;
    while (*link && (*link)->part != part)
        link = &(*link)->next;
    struct open_source *source = *link;
    if (source)
        *link = source->next;
    else
        source = open_source(cache, part, error);
    if (source) {
        source->users++;
        source->next = cache->recent;
        cache->recent = source;
        *dataset = &source->dataset;
    }
    h5_unlock();
    return source != NULL;
}

void part_cache_give_back(struct part_cache *cache, const struct dataset *dataset, bool finished)
{
    struct open_source *source = (struct open_source *)dataset;
    h5_lock();
    source->users--;
    source->finished = finished;
    if (finished)
        close_unused(cache, OPEN_SOURCES);
    h5_unlock();
}

void part_cache_close(struct part_cache *cache)
{
    close_unused(cache, 0);
}
