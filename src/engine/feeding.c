#include "src/engine/feeding.h"

#include <sys/param.h>

/* Where tiles cut a feed's chunks into more parts than this, a file serves them better. */
static const double MOST_DECODES = 6;

int feeding_depth(const struct query *query)
{
    int depth = 0;
    for (int i = 0; i < query->computation->arrays; i++)
        depth = MAX(depth, query_feed_of(query, i) ? query_feed_of(query, i)->depth : 0);
    return depth;
}

/* Several arrays may be views of one feed. */
static int first_with_its_feed(const struct query *query, int array)
{
    int first = 0;
    while (query_feed_of(query, first) != query_feed_of(query, array))
        first++;
    return first;
}

/* A bound on how far apart the indices of `side` neighbouring positions of a pick lie. For an
 * uneven pick it tries runs of twice that length, since one of those holds any such positions. */
static uint64_t widest_span(const struct pick *pick, uint64_t side)
{
    struct view view = {1, {*pick}, {0}};
    const bool is_even = !pick->table && pick->period == 0;
    uint64_t widest = 0;
    for (uint64_t first = 0; first < (is_even ? 1 : pick->count); first += side) {
        const struct box part = {1, {first}, {MIN(is_even ? side : 2 * side, pick->count - first)}};
        widest = MAX(widest, view_bounds(&view, &part).size[0]);
    }
    return widest;
}

struct feed *feeding_find_misfit(const struct query *query, const struct plan *plan)
{
    for (int i = 0; i < query->computation->arrays; i++) {
        struct feed *feed = query_feed_of(query, i);
        if (!feed)
            continue;
        const struct view *view = &query->computation->array[i].view;
        /* Two views of one feed may lie any distance apart. */
        const bool needs_all = first_with_its_feed(query, i) != i || plan->decodes > MOST_DECODES;
        struct box most = feed->shape;
        for (int own = 0; own < view->ndim && !needs_all; own++) {
            const int d = view->axis[own];
            const struct grid *grid =
                d != NO_AXIS && axis_in(plan->reduced, d) ? &plan->steps : &plan->kept;
            const bool is_cut = d != NO_AXIS && d < grid->first.ndim;
            most.size[own] = widest_span(
                &view->pick[own], MAX(is_cut ? grid->first.size[d] : view->pick[own].count, 1));
        }
        if (!feed->fits(feed, &most))
            return feed;
    }
    return NULL;
}

/* A feed that another takes too must have room for what both ask of it, or make that twice. */
static bool is_roomy(const struct query *query, const struct feed *feed, const struct box *box)
{
    struct box twice = *box;
    twice.size[feed->axis] *= feed->depth < feeding_depth(query) ? 2 : 1;
    return feed->fits(feed, &twice);
}

/* Widens the boxes that are wanted of each feed to take in a tile, unless a feed lacks the room. A
 * box without elements wants nothing. */
static bool add_tile(const struct query *query, const struct box *tile, struct box *wanted)
{
    struct box wider[MAX_ARRAYS];
    const size_t bytes = query->computation->arrays * sizeof *wider;
    memcpy(wider, wanted, bytes);
    for (int i = 0; i < query->computation->arrays && box_count(tile) > 0; i++) {
        const struct feed *feed = query_feed_of(query, i);
        if (!feed)
            continue;
        const struct box seen = computation_source_box(query->computation, i, tile);
        struct box *box = &wider[first_with_its_feed(query, i)];
        const bool is_first = box_count(box) == 0;
        *box = is_first ? seen : box_around(box, &seen);
        if (!(is_first ? feed->fits(feed, box) : is_roomy(query, feed, box)))
            return false;
    }
    memcpy(wanted, wider, bytes);
    return true;
}

bool feeding_begin_round(const struct query *query, const struct plan *plan, pipeline_tile *tile,
                         void *context, uint64_t first, uint64_t *count, struct error *error)
{
    struct box wanted[MAX_ARRAYS];
    uint64_t taken = 0;
    for (int i = 0; i < query->computation->arrays; i++)
        wanted[i] = (struct box){.ndim = 1};
    for (; taken < *count; taken++) {
        const struct box next = tile(plan, first + taken, context);
        if (!add_tile(query, &next, wanted))
            break;
    }
    *count = taken;
    bool ok = taken > 0 || FAIL(error, "a window's results for one tile do not fit on the GPU");
    /* A feed may take one of less depth, and so comes before that. */
    for (int depth = feeding_depth(query); depth > 0; depth--) {
        for (int i = 0; ok && i < query->computation->arrays; i++) {
            struct feed *feed = query_feed_of(query, i);
            ok = box_count(&wanted[i]) == 0 || feed->depth != depth ||
                 feed->hold(feed, &wanted[i], error);
        }
    }
    return ok;
}
