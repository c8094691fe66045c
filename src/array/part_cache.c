#include "src/array/part_cache.h"

#include "src/format/file.h"
#include "src/format/lock.h"

#include <pthread.h>
#include <stdlib.h>

struct open_source {
    struct access access; /* first, so that it leads back here */
    const struct part *part;
    int users;
    bool finished;
    struct open_source *next;
};

static void close_source(struct open_source *source)
{
    access_close(&source->access);
    free(source);
}

static void close_unused(struct part_cache *cache, int kept)
{
    struct open_source *unused = NULL;
    pthread_mutex_lock(&cache->lock);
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
    pthread_mutex_unlock(&cache->lock);
    for (struct open_source *next; unused; unused = next) {
        next = unused->next;
        formats_lock();
        close_source(unused);
        formats_unlock();
    }
}

static struct open_source *open_source(struct part_cache *cache, const struct part *part,
                                       struct error *error)
{
    close_unused(cache, OPEN_SOURCES - 1);
    struct variable *variable = mapping_open(part->mapping, error);
    if (!variable || !file_unchanged(part->mapping->file, &part->traits.status,
                                     &variable->file->status, error)) {
        variable_close(variable);
        return NULL;
    }
    struct open_source *source = allocate(1, sizeof *source);
    struct read_terms terms = cache->terms;
    terms.type = part->traits.type;
    terms.library_only |= !part->is_box;
    access_open(&source->access, variable, &terms, &part->in_source, cache->index_limit);
    variable_close(variable);
    source->part = part;
    return source;
}

/* Takes the part's source if it is open, or else `opened`, which may be null. */
static struct open_source *take(struct part_cache *cache, const struct part *part,
                                struct open_source *opened)
{
    pthread_mutex_lock(&cache->lock);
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
    pthread_mutex_unlock(&cache->lock);
    return source;
}

bool part_cache_take(struct part_cache *cache, const struct part *part,
                     const struct access **access, struct error *error)
{
    struct open_source *source = take(cache, part, NULL);
    if (!source) {
        formats_lock();
        source = take(cache, part, NULL);
        source = source ? source : take(cache, part, open_source(cache, part, error));
        formats_unlock();
    }
    if (source)
        *access = &source->access;
    return source != NULL;
}

static bool reaches_end(const struct box *read, const struct box *part)
{
    bool reaches = true;
    for (int d = 0; d < read->ndim; d++)
        reaches &= read->start[d] + read->size[d] >= part->start[d] + part->size[d];
    return reaches;
}

void part_cache_give_back(struct part_cache *cache, const struct access *access,
                          const struct box *read)
{
    struct open_source *source = (struct open_source *)access;
    const bool finished = read && reaches_end(read, &source->part->in_source);
    pthread_mutex_lock(&cache->lock);
    source->users--;
    source->finished = finished;
    pthread_mutex_unlock(&cache->lock);
    if (finished)
        close_unused(cache, OPEN_SOURCES);
}

void part_cache_close(struct part_cache *cache)
{
    close_unused(cache, 0);
}
