/* A view gives an array other axes: some are picked from, fixed at one index, or put in another
 * order. The axes that it is seen on are the target's, which may have more. */
#pragma once

#include "src/core/box.h"
#include "src/core/error.h"
#include "src/core/sequence.h"

/* The indices that are taken along one axis: `count` of them, from `start` on and `step` apart.
 * With a period they go round the axis, whose length that is, as longitudes do at the seam. With a
 * table, those numbers are looked up in it to give the indices. */
struct pick {
    uint64_t start;
    int64_t step;
    uint64_t count, period;
    const struct sequence *table;
};

static inline struct pick pick_range(uint64_t start, uint64_t count)
{
    return (struct pick){start, 1, count, 0, NULL};
}

static inline uint64_t pick_index(const struct pick *pick, uint64_t i)
{
    uint64_t place = pick->start + i * (uint64_t)pick->step;
    if (pick->period > 0 && place >= pick->period)
        place += pick->step > 0 ? -pick->period : pick->period;
    return pick->table ? (uint64_t)sequence_at(pick->table, place) : place;
}

/* True if the indices rise in even steps. */
static inline bool pick_is_strided(const struct pick *pick)
{
    return !pick->table && pick->period == 0 && pick->step > 0;
}

static inline bool pick_is_range(const struct pick *pick)
{
    return pick_is_strided(pick) && pick->step == 1;
}

/* `count` of the pick's own positions, from `first` on and `step` apart. */
struct pick pick_part(const struct pick *pick, uint64_t first, int64_t step, uint64_t count);

/* The simplest pick of these indices, along an axis of this length. It may point to them. */
struct pick pick_of_indices(const struct sequence *indices, uint64_t length);

bool picks_equal(const struct pick *a, const struct pick *b);

/* An axis that stands for none of the target's is fixed at its pick's one index. */
struct view {
    int ndim;
    struct pick pick[MAX_NDIM];
    int axis[MAX_NDIM];
};

struct view view_of_shape(const struct box *shape);
bool views_equal(const struct view *a, const struct view *b);

/* The target's axes that it has. It is broadcast along the others. */
axis_mask view_axes(const struct view *view);

/* Its own axis for one of the target's, or NO_AXIS. */
int view_own_axis(const struct view *view, int target_axis);

bool view_is_strided(const struct view *view);

/* True if its axes keep their order in the target. */
bool view_keeps_order(const struct view *view);

/* The elements that it picks. */
uint64_t view_count(const struct view *view);

/* True if what a box of the target sees is a box of the array, in the same order. */
bool view_is_plain(const struct view *view);

/* What a box of the target takes of each pick, as a box on the view's own axes. A null box takes
 * all. */
struct box view_positions(const struct view *view, const struct box *box);

/* The stride of one of those axes in what view_gather gives. */
uint64_t view_gathered_stride(const struct view *view, const struct box *positions, int own);

/* The smallest box of the array around what a box of the target sees; with a null box, around all.
 */
struct box view_bounds(const struct view *view, const struct box *box);

/* Copies what `box` sees from an array that is stored as `stored`. The result is row-major on the
 * target's axes, without those that the view is broadcast along. */
void view_gather(const struct view *view, const struct box *box, size_t item_bytes,
                 const struct box *stored, const void *from, void *to);

/* How to read an array that is not in memory. */
struct view_source {
    size_t item_bytes;
    struct box unit; /* the array is read within boxes of this shape, one after another */
    void *scratch;   /* for one of them */
    bool (*read)(void *context, const struct box *box, void *data, struct error *error);
    void *context;
};

/* A unit of at most `elements`, which reaches across a gap between picked indices only where that
 * is cheaper than another read. */
struct box view_unit(const struct view *view, const struct box *shape, size_t item_bytes,
                     uint64_t elements);

/* view_gather for such an array. */
bool view_read(const struct view *view, const struct box *box, const struct view_source *source,
               void *to, struct error *error);
