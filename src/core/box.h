/* Boxes of row-major arrays, grids of boxes, and the runs in which a box lies in memory. */
#pragma once

#include "kernels/common/element.h"

enum { MAX_NDIM = 32 }; /* HDF5's own limit */

/* The largest array that cudist takes: 1 PiB. It keeps all index arithmetic far from overflow. */
#define MAX_ARRAY_BYTES (UINT64_C(1) << 50)

/* A shape is a box that starts at zero. Without axes it is a scalar, with one element. */
struct box {
    int ndim;
    uint64_t start[MAX_NDIM], size[MAX_NDIM];
};

enum { NO_AXIS = -1 };

/* A set of axes; bit d stands for axis d. */
typedef uint32_t axis_mask;

static inline bool axis_in(axis_mask mask, int axis)
{
    return mask >> axis & 1;
}

static inline axis_mask first_axes(int count)
{
    return (axis_mask)((UINT64_C(1) << count) - 1);
}

/* The greatest, which is never negative. */
static inline int128 common_divisor(int128 a, int128 b)
{
    while (b != 0) {
        const int128 rest = a % b;
        a = b;
        b = rest;
    }
    return a < 0 ? -a : a;
}

static inline uint64_t divide_up(uint64_t amount, uint64_t unit)
{
    return amount / unit + (amount % unit != 0);
}

/* These two stop at UINT64_MAX rather than wrap. */
uint64_t saturated_product(uint64_t a, uint64_t b);
uint64_t box_count(const struct box *box);

bool box_equal(const struct box *a, const struct box *b);

/* True if `inner` has the same axes, and no element outside `outer`. */
bool box_holds(const struct box *outer, const struct box *inner);

/* True if the boxes have an element in common. */
bool box_meets(const struct box *a, const struct box *b);

/* True if the boxes have the same sides, leaving out those of length 1. box_match_axes then gives,
 * for each axis of `a`, the axis of `b` that it stands for, or -1 if it has length 1. */
bool box_congruent(const struct box *a, const struct box *b);
void box_match_axes(const struct box *a, const struct box *b, int partner[MAX_NDIM]);

/* The boxes must overlap. */
struct box box_intersect(const struct box *a, const struct box *b);

/* The smallest box that holds both. */
struct box box_around(const struct box *a, const struct box *b);

/* `box` as seen from the start of `outer`, without the axes in `dropped`. */
struct box box_project(const struct box *box, const struct box *outer, axis_mask dropped);

/* The box with length 1 on these axes. */
struct box box_flatten(const struct box *box, axis_mask axes);

/* "4096x4096", or "scalar". */
struct box_text {
    char text[MAX_NDIM * 21];
};
struct box_text box_describe(const struct box *box);

/* A region cut into boxes of one size, which are numbered in row-major order. */
struct grid {
    struct box region;
    struct box first; /* box 0, before it is clipped to the region */
    uint64_t along[MAX_NDIM];
    uint64_t count;

    /* Unless they are null: where the boxes start along one axis, and then where the last ends. */
    const uint64_t *edges;
    int uneven_axis;
};

/* The boxes lie at whole multiples of `pattern`'s size from its start, which must not be past the
 * region's start. */
struct grid grid_over(const struct box *region, const struct box *pattern);

/* Slabs of at most `limit` elements, which follow one another in the box's row-major order. None is
 * larger than the first. */
struct grid grid_of_slabs(const struct box *box, uint64_t limit);

/* Cuts an axis at other places, into boxes that are no longer than before. The grid keeps `edges`.
 */
void grid_set_edges(struct grid *grid, int axis, const uint64_t *edges, uint64_t boxes);

struct box grid_whole_box(const struct grid *grid, uint64_t index);

/* The part of that box which is inside the region. */
struct box grid_box(const struct grid *grid, uint64_t index);

/* The number of the box that holds an element, or false if none does. */
bool grid_locate(const struct grid *grid, const uint64_t *element, uint64_t *index);

/* The longest runs of a box that are contiguous in two arrays that both contain it:
 *
 *     for (struct runs run = runs_of(&part, &source, &target); runs_next(&run);)
 *         copy run.length elements from offset run.from to offset run.to
 */
struct runs {
    uint64_t length, from, to;
    uint64_t left; /* runs still to come */
    bool started;
    int ndim;
    uint64_t size[MAX_NDIM], at[MAX_NDIM], from_stride[MAX_NDIM], to_stride[MAX_NDIM];
};

struct runs runs_of(const struct box *part, const struct box *from, const struct box *to);
bool runs_next(struct runs *runs);

/* Copies `part` between two arrays, each of which is stored as the box given with it. */
void box_copy(const struct box *part, uint64_t item_bytes, const struct box *from,
              const void *source, const struct box *to, void *target);

/* Sets every element of `part` in an array that is stored as `outer`, and need not be aligned. */
void box_fill(const struct box *part, enum dtype type, uint64_t bits, const struct box *outer,
              void *data);
