#include "src/backend/device_array.h"

/* What is to be copied, on the source's axes. */
struct copying {
    const struct backend *backend;
    enum queue queue;
    const struct device_array *from;
    const struct pick *pick;
    int64_t to_stride[MAX_NDIM];
};

static bool needs_list(const struct pick *pick, uint64_t positions)
{
    return positions > 1 && (pick->table || pick->period > 0);
}

/* Neighbouring axes are merged where one stride serves both. */
static void add_axis(struct strided_copy *copy, struct copied_axis axis)
{
    struct copied_axis *inner = copy->axes > 0 ? &copy->axis[copy->axes - 1] : NULL;
    if (inner && inner->list == NOT_LISTED && axis.list == NOT_LISTED &&
        axis.from_stride == inner->from_stride * inner->size &&
        axis.to_stride == inner->to_stride * inner->size)
        inner->size *= axis.size;
    else
        copy->axis[copy->axes++] = axis;
}

static bool queue_copy(const struct copying *copying, const struct box *positions, char *to,
                       struct error *error)
{
    const struct device_array *from = copying->from;
    struct strided_copy copy = {
        .to = to, (uint32_t)from->item_bytes, (uint32_t)box_count(positions)};
    int64_t stride = 1, first = 0;
    int32_t listed = 0;
    for (int d = positions->ndim - 1; d >= 0; stride *= (int64_t)from->box.size[d--]) {
        const struct pick *pick = &copying->pick[d];
        const uint64_t start = positions->start[d], origin = from->box.start[d];
        const uint32_t size = (uint32_t)positions->size[d];
        if (needs_list(pick, size)) {
            add_axis(&copy, (struct copied_axis){size, listed, stride, copying->to_stride[d]});
            for (uint32_t i = 0; i < size; i++)
                copy.index[listed++] = (uint32_t)(pick_index(pick, start + i) - origin);
            continue;
        }
        first += (int64_t)(pick_index(pick, start) - origin) * stride;
        if (size > 1)
            add_axis(&copy, (struct copied_axis){size, NOT_LISTED, pick->step * stride,
                                                 copying->to_stride[d]});
    }
    if (copy.axes == 0)
        add_axis(&copy, (struct copied_axis){1, NOT_LISTED, 1, 1});
    copy.from = (const char *)from->data + first * from->item_bytes;
    return copying->backend->copy_strided(copying->backend, copying->queue, &copy, error);
}

/* Halves the longest list until all of them fit in one launch. */
static bool copy_positions(const struct copying *copying, struct box positions, char *to,
                           struct error *error)
{
    uint64_t listed = 0;
    int longest = NO_AXIS;
    if (box_count(&positions) == 0)
        return true;
    for (int d = 0; d < positions.ndim; d++) {
        if (!needs_list(&copying->pick[d], positions.size[d]))
            continue;
        listed += positions.size[d];
        longest = longest == NO_AXIS || positions.size[d] > positions.size[longest] ? d : longest;
    }
    if (listed <= MAX_LISTED_INDICES)
        return queue_copy(copying, &positions, to, error);
    struct box rest = positions;
    const uint64_t half = positions.size[longest] /= 2;
    rest.start[longest] += half;
    rest.size[longest] -= half;
    return copy_positions(copying, positions, to, error) &&
           copy_positions(copying, rest,
                          to + half * copying->to_stride[longest] * copying->from->item_bytes,
                          error);
}

void *device_array_find(const struct device_array *array, const struct view *view,
                        const struct box *box)
{
    if (!view_is_plain(view))
        return NULL;
    const struct box bounds = view_bounds(view, box);
    struct runs run = runs_of(&bounds, &array->box, &bounds);
    const bool is_one = runs_next(&run) && run.length == box_count(&bounds);
    char *first = (char *)array->data + run.from * array->item_bytes;
    return is_one && (uintptr_t)first % 16 == 0 ? first : NULL;
}

bool device_array_gather(const struct backend *backend, enum queue queue,
                         const struct device_array *from, const struct view *view,
                         const struct box *box, void *to, struct error *error)
{
    struct copying copying = {backend, queue, from, .pick = view->pick};
    const struct box positions = view_positions(view, box);
    for (int d = 0; d < view->ndim; d++)
        copying.to_stride[d] = (int64_t)view_gathered_stride(view, &positions, d);
    return copy_positions(&copying, positions, to, error);
}

bool device_array_copy(const struct backend *backend, enum queue queue, const struct box *part,
                       const struct device_array *from, const struct device_array *to,
                       struct error *error)
{
    struct pick pick[MAX_NDIM] = {{0}};
    struct copying copying = {backend, queue, from, .pick = pick};
    uint64_t stride = 1, first = 0;
    for (int d = part->ndim - 1; d >= 0; stride *= to->box.size[d--]) {
        pick[d] = pick_range(0, part->start[d] + part->size[d]);
        copying.to_stride[d] = (int64_t)stride;
        first += (part->start[d] - to->box.start[d]) * stride;
    }
    return copy_positions(&copying, *part, (char *)to->data + first * to->item_bytes, error);
}
