#include "src/core/view.h"

#include "src/core/memory.h"

#include <stdlib.h>
#include <sys/param.h>

/* A read costs about as much as copying this many bytes. */
enum { GAP_BYTES = 4096 };

/* The positions from `first` on that come before the pick goes round, and before `end`. */
static uint64_t before_seam(const struct pick *pick, uint64_t first, uint64_t end)
{
    const uint64_t index = pick_index(pick, first);
    if (pick->period == 0)
        return end - first;
    return MIN(divide_up(pick->step > 0 ? pick->period - index : index + 1, llabs(pick->step)),
               end - first);
}

struct pick pick_part(const struct pick *pick, uint64_t first, int64_t step, uint64_t count)
{
    if (count < 2)
        return pick_range(count > 0 ? pick_index(pick, first) : 0, count);
    struct pick part = {pick->table ? pick->start + first * pick->step : pick_index(pick, first),
                        pick->step * step, count, pick->period, pick->table};
    if (before_seam(&part, 0, count) == count)
        part.period = 0;
    return part;
}

struct pick pick_of_indices(const struct sequence *indices, uint64_t length)
{
    const uint64_t count = indices->count;
    const struct pick listed = {0, 1, count, 0, indices};
    if (count < 2)
        return pick_part(&listed, 0, 1, count);
    const uint64_t index[2] = {pick_index(&listed, 0), pick_index(&listed, 1)};
    const struct pick simpler[] = {{*index, (int64_t)(index[1] - index[0]), count, 0, NULL},
                                   {*index, 1, count, length, NULL},
                                   {*index, -1, count, length, NULL}};
    for (size_t i = 0; i < COUNT_OF(simpler); i++)
        if (simpler[i].step != 0 && count <= length && picks_equal(&simpler[i], &listed))
            return simpler[i];
    return listed;
}

bool picks_equal(const struct pick *a, const struct pick *b)
{
    const bool are_even = !a->table && !b->table && a->period == b->period;
    const uint64_t compared =
        are_even && (a->period == 0 || a->step == b->step) ? MIN(a->count, 2) : a->count;
    bool equal = a->count == b->count;
    for (uint64_t i = 0; equal && i < compared; i++)
        equal = pick_index(a, i) == pick_index(b, i);
    return equal;
}

struct view view_of_shape(const struct box *shape)
{
    struct view view = {.ndim = shape->ndim};
    for (int d = 0; d < view.ndim; d++) {
        view.pick[d] = pick_range(shape->start[d], shape->size[d]);
        view.axis[d] = d;
    }
    return view;
}

bool views_equal(const struct view *a, const struct view *b)
{
    bool equal = a->ndim == b->ndim;
    for (int d = 0; equal && d < a->ndim; d++)
        equal = a->axis[d] == b->axis[d] && picks_equal(&a->pick[d], &b->pick[d]);
    return equal;
}

axis_mask view_axes(const struct view *view)
{
    axis_mask axes = 0;
    for (int d = 0; d < view->ndim; d++)
        axes |= view->axis[d] == NO_AXIS ? 0 : (axis_mask)1 << view->axis[d];
    return axes;
}

int view_own_axis(const struct view *view, int target_axis)
{
    for (int d = 0; d < view->ndim; d++)
        if (view->axis[d] == target_axis)
            return d;
    return NO_AXIS;
}

bool view_is_strided(const struct view *view)
{
    bool is = true;
    for (int d = 0; d < view->ndim; d++)
        is &= pick_is_strided(&view->pick[d]);
    return is;
}

bool view_keeps_order(const struct view *view)
{
    for (int d = 0, last = NO_AXIS; d < view->ndim; d++) {
        if (view->pick[d].count > 1 && view->axis[d] < last)
            return false;
        last = view->pick[d].count > 1 ? view->axis[d] : last;
    }
    return true;
}

uint64_t view_count(const struct view *view)
{
    uint64_t count = 1;
    for (int d = 0; d < view->ndim; d++)
        count = saturated_product(count, view->pick[d].count);
    return count;
}

bool view_is_plain(const struct view *view)
{
    bool is = view_keeps_order(view);
    for (int d = 0; d < view->ndim; d++)
        is &= pick_is_range(&view->pick[d]);
    return is;
}

struct box view_positions(const struct view *view, const struct box *box)
{
    struct box positions = {.ndim = view->ndim};
    for (int d = 0; d < view->ndim; d++) {
        const bool cut = box && view->axis[d] != NO_AXIS;
        positions.start[d] = cut ? box->start[view->axis[d]] : 0;
        positions.size[d] = cut ? box->size[view->axis[d]] : view->pick[d].count;
    }
    return positions;
}

uint64_t view_gathered_stride(const struct view *view, const struct box *positions, int own)
{
    uint64_t stride = 1;
    for (int other = 0; other < view->ndim; other++)
        if (view->axis[other] > view->axis[own])
            stride *= positions->size[other];
    return stride;
}

static struct box bounds_of(const struct view *view, const struct box *positions)
{
    struct box bounds = {.ndim = view->ndim};
    for (int d = 0; d < view->ndim; d++) {
        const struct pick *pick = &view->pick[d];
        const uint64_t first = positions->start[d], count = positions->size[d];
        bounds.start[d] = pick->table ? 0 : pick->start;
        if (count == 0)
            continue;
        uint64_t low = UINT64_MAX, high = 0;
        for (uint64_t i = first, run; i < first + count; i += run) {
            run = pick->table ? 1 : before_seam(pick, i, first + count);
            const uint64_t ends[2] = {pick_index(pick, i), pick_index(pick, i + run - 1)};
            low = MIN(low, MIN(ends[0], ends[1]));
            high = MAX(high, MAX(ends[0], ends[1]));
        }
        bounds.start[d] = low;
        bounds.size[d] = high - low + 1;
    }
    return bounds;
}

struct box view_bounds(const struct view *view, const struct box *box)
{
    const struct box positions = view_positions(view, box);
    return bounds_of(view, &positions);
}

/* Copies `part` of the positions of `whole`. */
struct gathering {
    const struct view *view;
    size_t item_bytes;
    struct box whole, part;
    struct box stored;
    uint64_t from_stride[MAX_NDIM], to_stride[MAX_NDIM];
    int last; /* the innermost axis with more than one position */
};

static struct gathering gathering_for(const struct view *view, const struct box *box,
                                      size_t item_bytes)
{
    struct gathering gathering = {view, item_bytes, .whole = view_positions(view, box)};
    gathering.part = gathering.whole;
    for (int d = 0; d < view->ndim; d++)
        gathering.to_stride[d] = view_gathered_stride(view, &gathering.whole, d);
    return gathering;
}

PORTABLE void gather_row(size_t item, const struct gathering *gathering, int d, const char *from,
                         char *to)
{
    const struct pick pick = gathering->view->pick[d];
    const uint64_t first = gathering->part.start[d], count = gathering->part.size[d];
    const uint64_t origin = gathering->stored.start[d];
    const uint64_t from_step = gathering->from_stride[d] * item,
                   to_step = gathering->to_stride[d] * item;
    const bool side_by_side =
        !pick.table && llabs(pick.step) == 1 && from_step == item && to_step == item;
    for (uint64_t done = 0, run; side_by_side && done < count; done += run) {
        const char *restrict source = from + (pick_index(&pick, first + done) - origin) * item;
        char *restrict target = to + done * item;
        run = before_seam(&pick, first + done, first + count);
        if (pick.step > 0)
            memcpy(target, source, run * item);
        for (uint64_t i = 0; pick.step < 0 && i < run; i++)
            memcpy(target + i * item, source - i * item, item);
    }
    for (uint64_t i = 0; !side_by_side && i < count; i++)
        memcpy(to + i * to_step, from + (pick_index(&pick, first + i) - origin) * from_step, item);
}

static void gather_from(const struct gathering *gathering, int d, const char *from, char *to)
{
    const size_t item = gathering->item_bytes;
    if (d > gathering->last) {
        memcpy(to, from, item);
    } else if (d == gathering->last && item == 2) {
        gather_row(2, gathering, d, from, to);
    } else if (d == gathering->last && item == 4) {
        gather_row(4, gathering, d, from, to);
    } else if (d == gathering->last && item == 8) {
        gather_row(8, gathering, d, from, to);
    } else if (d == gathering->last) {
        gather_row(item, gathering, d, from, to);
    } else {
        for (uint64_t i = 0; i < gathering->part.size[d]; i++) {
            const uint64_t index =
                pick_index(&gathering->view->pick[d], gathering->part.start[d] + i);
            gather_from(gathering, d + 1,
                        from +
                            (index - gathering->stored.start[d]) * gathering->from_stride[d] * item,
                        to + i * gathering->to_stride[d] * item);
        }
    }
}

static void gather(struct gathering *gathering, const struct box *stored, const char *from,
                   char *to)
{
    const struct box *part = &gathering->part;
    uint64_t stride = 1;
    gathering->stored = *stored;
    gathering->last = NO_AXIS;
    for (int d = part->ndim - 1; d >= 0; d--) {
        if (gathering->last == NO_AXIS && part->size[d] > 1)
            gathering->last = d;
        if (gathering->last == NO_AXIS)
            from += (pick_index(&gathering->view->pick[d], part->start[d]) - stored->start[d]) *
                    stride * gathering->item_bytes;
        to += (part->start[d] - gathering->whole.start[d]) * gathering->to_stride[d] *
              gathering->item_bytes;
        gathering->from_stride[d] = stride;
        stride *= stored->size[d];
    }
    gather_from(gathering, 0, from, to);
}

void view_gather(const struct view *view, const struct box *box, size_t item_bytes,
                 const struct box *stored, const void *from, void *to)
{
    struct gathering gathering = gathering_for(view, box, item_bytes);
    if (box_count(&gathering.whole) > 0)
        gather(&gathering, stored, from, to);
}

struct box view_unit(const struct view *view, const struct box *shape, size_t item_bytes,
                     uint64_t elements)
{
    struct box unit = {.ndim = view->ndim};
    uint64_t stride = item_bytes;
    for (int d = view->ndim - 1; d >= 0; d--) {
        const struct pick *pick = &view->pick[d];
        const bool near =
            saturated_product(pick->table ? 0 : llabs(pick->step) - 1, stride) <= GAP_BYTES;
        unit.size[d] = near && pick->count > 1 ? MIN(shape->size[d], elements) : 1;
        elements /= unit.size[d];
        stride = saturated_product(stride, shape->size[d]);
    }
    return unit;
}

/* The number of positions from `first` on, and before `end`, whose indices lie in one unit. */
static uint64_t within_unit(const struct pick *pick, uint64_t side, uint64_t first, uint64_t end)
{
    const uint64_t index = pick_index(pick, first);
    if (!pick->table) {
        const uint64_t left = pick->step > 0 ? side - index % side : index % side + 1;
        /* A unit that is the whole axis has what lies beyond the seam too. */
        return pick->period > 0 && side >= pick->period
                   ? end - first
                   : MIN(divide_up(left, llabs(pick->step)), before_seam(pick, first, end));
    }
    uint64_t count = 1;
    while (first + count < end && pick_index(pick, first + count) / side == index / side)
        count++;
    return count;
}

static bool read_from_axis(struct gathering *gathering, int d, const struct view_source *source,
                           void *to, struct error *error)
{
    const struct view *view = gathering->view;
    struct box *part = &gathering->part;
    if (d == view->ndim) {
        const struct box bounds = bounds_of(view, part);
        if (!source->read(source->context, &bounds, source->scratch, error))
            return false;
        gather(gathering, &bounds, source->scratch, to);
        return true;
    }
    const uint64_t end = gathering->whole.start[d] + gathering->whole.size[d];
    for (part->start[d] = gathering->whole.start[d]; part->start[d] < end;
         part->start[d] += part->size[d]) {
        part->size[d] = within_unit(&view->pick[d], source->unit.size[d], part->start[d], end);
        if (!read_from_axis(gathering, d + 1, source, to, error))
            return false;
    }
    return true;
}

bool view_read(const struct view *view, const struct box *box, const struct view_source *source,
               void *to, struct error *error)
{
    struct gathering gathering = gathering_for(view, box, source->item_bytes);
    if (!view_is_plain(view))
        return read_from_axis(&gathering, 0, source, to, error);
    const struct box bounds = bounds_of(view, &gathering.whole);
    return box_count(&bounds) == 0 || source->read(source->context, &bounds, to, error);
}
