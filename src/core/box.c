#include "src/core/box.h"

#include "src/core/sorted.h"
#include "src/core/text.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

uint64_t saturated_product(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

uint64_t box_count(const struct box *box)
{
    uint64_t count = 1;
    for (int d = 0; d < box->ndim; d++)
        count = saturated_product(count, box->size[d]);
    return count;
}

bool box_equal(const struct box *a, const struct box *b)
{
    size_t bytes = a->ndim * sizeof *a->size;
    return a->ndim == b->ndim && memcmp(a->start, b->start, bytes) == 0 &&
           memcmp(a->size, b->size, bytes) == 0;
}

bool box_holds(const struct box *outer, const struct box *inner)
{
    bool holds = outer->ndim == inner->ndim;
    for (int d = 0; holds && d < inner->ndim; d++)
        holds = inner->start[d] >= outer->start[d] &&
                inner->start[d] + inner->size[d] <= outer->start[d] + outer->size[d];
    return holds;
}

bool box_meets(const struct box *a, const struct box *b)
{
    for (int d = 0; d < a->ndim; d++)
        if (MAX(a->start[d], b->start[d]) >=
            MIN(a->start[d] + a->size[d], b->start[d] + b->size[d]))
            return false;
    return true;
}

void box_match_axes(const struct box *a, const struct box *b, int partner[MAX_NDIM])
{
    for (int d = 0, next = 0; d < a->ndim; d++) {
        while (next < b->ndim && b->size[next] == 1)
            next++;
        partner[d] = a->size[d] != 1 && next < b->ndim ? next++ : -1;
    }
}

bool box_congruent(const struct box *a, const struct box *b)
{
    int partner[MAX_NDIM];
    box_match_axes(a, b, partner);
    for (int d = 0; d < a->ndim; d++)
        if (a->size[d] != (partner[d] < 0 ? 1 : b->size[partner[d]]))
            return false;
    return box_count(a) == box_count(b);
}

struct box box_intersect(const struct box *a, const struct box *b)
{
    struct box both = {.ndim = a->ndim};
    for (int d = 0; d < a->ndim; d++) {
        both.start[d] = MAX(a->start[d], b->start[d]);
        both.size[d] = MIN(a->start[d] + a->size[d], b->start[d] + b->size[d]) - both.start[d];
    }
    return both;
}

struct box box_around(const struct box *a, const struct box *b)
{
    struct box both = *a;
    for (int d = 0; d < a->ndim; d++) {
        both.start[d] = MIN(a->start[d], b->start[d]);
        both.size[d] = MAX(a->start[d] + a->size[d], b->start[d] + b->size[d]) - both.start[d];
    }
    return both;
}

struct box box_project(const struct box *box, const struct box *outer, axis_mask dropped)
{
    struct box kept = {0};
    for (int d = 0; d < box->ndim; d++) {
        if (!axis_in(dropped, d)) {
            kept.start[kept.ndim] = box->start[d] - outer->start[d];
            kept.size[kept.ndim++] = box->size[d];
        }
    }
    return kept;
}

struct box box_flatten(const struct box *box, axis_mask axes)
{
    struct box flat = *box;
    for (int d = 0; d < flat.ndim; d++)
        if (axis_in(axes, d))
            flat.size[d] = 1;
    return flat;
}

struct box_text box_describe(const struct box *box)
{
    struct box_text words = {""};
    for (int d = 0; d < box->ndim; d++)
        text_append(words.text, sizeof words.text, "%s%" PRIu64, d ? "x" : "", box->size[d]);
    if (box->ndim == 0)
        text_append(words.text, sizeof words.text, "scalar");
    return words;
}

struct grid grid_over(const struct box *region, const struct box *pattern)
{
    struct grid grid = {.region = *region, .first = *pattern, .count = 1};
    for (int d = 0; d < region->ndim; d++) {
        uint64_t skipped = (region->start[d] - pattern->start[d]) % pattern->size[d];
        grid.first.start[d] = region->start[d] - skipped;
        grid.along[d] =
            region->size[d] ? divide_up(skipped + region->size[d], pattern->size[d]) : 0;
        grid.count *= grid.along[d];
    }
    return grid;
}

struct grid grid_of_slabs(const struct box *box, uint64_t limit)
{
    struct box slab = *box;
    for (int d = box->ndim - 1; d >= 0; d--) {
        uint64_t side = MAX(box->size[d], 1), cuts = divide_up(side, limit);
        slab.size[d] = divide_up(side, cuts);
        limit = cuts > 1 ? 1 : limit / side;
    }
    return grid_over(box, &slab);
}

void grid_set_edges(struct grid *grid, int axis, const uint64_t *edges, uint64_t boxes)
{
    grid->count = grid->count / MAX(grid->along[axis], 1) * boxes;
    grid->along[axis] = boxes;
    grid->edges = edges;
    grid->uneven_axis = axis;
}

struct box grid_whole_box(const struct grid *grid, uint64_t index)
{
    struct box box = grid->first;
    for (int d = box.ndim - 1; d >= 0; d--) {
        const uint64_t along = index % grid->along[d];
        box.start[d] += along * box.size[d];
        if (grid->edges && d == grid->uneven_axis) {
            box.start[d] = grid->edges[along];
            box.size[d] = grid->edges[along + 1] - box.start[d];
        }
        index /= grid->along[d];
    }
    return box;
}

struct box grid_box(const struct grid *grid, uint64_t index)
{
    struct box box = grid_whole_box(grid, index);
    return box_intersect(&box, &grid->region);
}

bool grid_locate(const struct grid *grid, const uint64_t *element, uint64_t *index)
{
    *index = 0;
    for (int d = 0; d < grid->first.ndim; d++) {
        uint64_t along = (element[d] - grid->first.start[d]) / grid->first.size[d];
        if (grid->edges && d == grid->uneven_axis)
            along = count_up_to(grid->edges, grid->along[d] + 1, element[d]) - 1;
        if (element[d] < grid->first.start[d] || along >= grid->along[d])
            return false;
        *index = *index * grid->along[d] + along;
    }
    return true;
}

struct runs runs_of(const struct box *part, const struct box *from, const struct box *to)
{
    struct runs runs = {.length = 1, .left = 1};
    uint64_t from_stride = 1, to_stride = 1;
    for (int d = part->ndim - 1; d >= 0; d--) {
        runs.from += (part->start[d] - from->start[d]) * from_stride;
        runs.to += (part->start[d] - to->start[d]) * to_stride;
        if (runs.length == from_stride && runs.length == to_stride) {
            runs.length *= part->size[d];
        } else if (part->size[d] != 1) {
            runs.size[runs.ndim] = part->size[d];
            runs.from_stride[runs.ndim] = from_stride;
            runs.to_stride[runs.ndim++] = to_stride;
            runs.left *= part->size[d];
        }
        from_stride *= from->size[d];
        to_stride *= to->size[d];
    }
    if (runs.length == 0)
        runs.left = 0;
    return runs;
}

bool runs_next(struct runs *runs)
{
    if (runs->left == 0)
        return false;
    for (int i = 0; runs->started && i < runs->ndim; i++) {
        runs->from += runs->from_stride[i];
        runs->to += runs->to_stride[i];
        if (++runs->at[i] < runs->size[i])
            break;
        runs->from -= runs->size[i] * runs->from_stride[i];
        runs->to -= runs->size[i] * runs->to_stride[i];
        runs->at[i] = 0;
    }
    runs->started = true;
    runs->left--;
    return true;
}

/* For short runs, where a call for each would cost more than the copy. Called before the first
 * runs_next, it makes each run stand for `count` of them, which lie these many elements apart. */
struct row_of_runs {
    uint64_t count, from_step, to_step;
};

static struct row_of_runs runs_group(struct runs *runs)
{
    if (runs->ndim == 0 || runs->left == 0)
        return (struct row_of_runs){1, 0, 0};
    struct row_of_runs row = {runs->size[0], runs->from_stride[0], runs->to_stride[0]};
    runs->left /= row.count;
    runs->size[0] = 1;
    return row;
}

/* With a constant for `bytes`, each copy is one load and one store. */
PORTABLE void copy_row(size_t bytes, struct row_of_runs row, size_t item, const char *from,
                       char *to)
{
    for (uint64_t i = 0; i < row.count; i++)
        memcpy(to + i * row.to_step * item, from + i * row.from_step * item, bytes);
}

void box_copy(const struct box *part, uint64_t item, const struct box *from, const void *source,
              const struct box *to, void *target)
{
    struct runs run = runs_of(part, from, to);
    const struct row_of_runs row = runs_group(&run);
    const size_t bytes = run.length * item;
    while (runs_next(&run)) {
        const char *a = (const char *)source + run.from * item;
        char *b = (char *)target + run.to * item;
        if (bytes == 1)
            copy_row(1, row, item, a, b);
        else if (bytes == 2)
            copy_row(2, row, item, a, b);
        else if (bytes == 4)
            copy_row(4, row, item, a, b);
        else if (bytes == 8)
            copy_row(8, row, item, a, b);
        else if (bytes == 16)
            copy_row(16, row, item, a, b);
        else
            copy_row(bytes, row, item, a, b);
    }
}

/* Each copy doubles what has been set of the first run, and that run is copied to the others. */
void box_fill(const struct box *part, enum dtype type, uint64_t bits, const struct box *outer,
              void *data)
{
    struct runs run = runs_of(part, outer, outer);
    if (!runs_next(&run))
        return;
    size_t item = dtype_size(type), bytes = run.length * item;
    char *first = (char *)data + run.to * item;
    union {
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } element;
    element_store(type, bits, &element, 0);
    memcpy(first, &element, item);
    for (size_t done = item; done < bytes; done *= 2)
        memcpy(first + done, first, MIN(done, bytes - done));
    while (runs_next(&run))
        memcpy((char *)data + run.to * item, first, bytes);
}
