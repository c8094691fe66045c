#include "src/engine/pass/extraction.h"

#include "src/core/budget.h"
#include "src/core/sorted.h"

#include <stdlib.h>
#include <sys/param.h>

/* Positions that follow one another both in the region and in the caller's array. */
struct stretch {
    uint64_t from, to, length;
};

/* Stretches that are read together: they lie in one tile, and no whole chunk lies between them. */
struct span {
    uint64_t from, end;
    size_t first, stretches;
};

struct divided_axis {
    struct stretch *stretch; /* by rising `from` */
    struct span *span;
    size_t stretches, spans;
    uint64_t count;
};

/* A piece is a span of each axis. */
struct extraction {
    const struct positions *along;
    uint64_t most_listed; /* the positions of a list that are taken at a time */
    struct box region;
    struct divided_axis axis[MAX_NDIM];
    size_t item_bytes;
    char *data;
};

static uint64_t end_of_tile(const struct plan *plan, const struct box *region, int d,
                            uint64_t position)
{
    struct box element = *region;
    uint64_t number = 0;
    element.start[d] += position;
    grid_locate(&plan->kept, element.start, &number);
    const struct box tile = grid_box(&plan->kept, number);
    return tile.start[d] + tile.size[d] - region->start[d];
}

static int by_start(const void *a, const void *b)
{
    const struct stretch *x = a, *y = b;
    return (x->from > y->from) - (x->from < y->from);
}

/* Of some of the wanted positions, which start at `offset` in the caller's array. */
static void find_stretches(struct divided_axis *axis, const struct positions *wanted,
                           uint64_t offset, const struct plan *plan, const struct box *region,
                           int d)
{
    const uint64_t *list = wanted->list, end = wanted->count;
    bool is_sorted = true;
    for (uint64_t to = 0, length; to < end; to += length) {
        const uint64_t from = list ? list[to] : wanted->first + to;
        const bool goes_on = to + 1 < end && (!list || list[to + 1] == from + 1);
        const uint64_t most =
            goes_on ? MIN(end_of_tile(plan, region, d, from) - from, end - to) : 1;
        length = list ? 1 : most;
        while (length < most && list[to + length] == from + length)
            length++;
        is_sorted &= axis->stretches == 0 || axis->stretch[axis->stretches - 1].from <= from;
        axis->stretch = array_with_room(axis->stretch, axis->stretches, sizeof *axis->stretch);
        axis->stretch[axis->stretches++] = (struct stretch){from, offset + to, length};
    }
    if (!is_sorted)
        qsort(axis->stretch, axis->stretches, sizeof *axis->stretch, by_start);
}

/* The steps along an axis that it costs little to read without need: fewer than a chunk has, if
 * that must be decoded. */
static uint64_t cheap_gap(const struct query *query, int d)
{
    enum { CHEAP_ELEMENTS = 1 << 14 };
    const struct use *use = query->domain.along[d];
    if (use && use->input->needs.decodes && use->input->needs.unit.ndim > 0)
        return use->input->needs.unit.size[use_axis_along(use, d)] - 1;
    const struct box inner = box_flatten(query_region(query), first_axes(d + 1));
    return CHEAP_ELEMENTS / MAX(box_count(&inner), 1);
}

static void find_spans(struct divided_axis *axis, const struct query *query,
                       const struct plan *plan, int d)
{
    const uint64_t gap = cheap_gap(query, d);
    uint64_t tile_end = 0;
    axis->span = allocate(axis->stretches, sizeof *axis->span);
    for (size_t i = 0; i < axis->stretches; i++) {
        const struct stretch *next = &axis->stretch[i];
        if (next->from >= tile_end || next->from > axis->span[axis->spans - 1].end + gap) {
            axis->span[axis->spans++] = (struct span){next->from, 0, i, 0};
            tile_end = end_of_tile(plan, query_region(query), d, next->from);
        }
        struct span *span = &axis->span[axis->spans - 1];
        span->end = MAX(span->end, next->from + next->length);
        span->stretches++;
    }
}

static struct box piece_at(const struct extraction *extraction, uint64_t index,
                           const struct span *span[MAX_NDIM])
{
    struct box piece = extraction->region;
    for (int d = piece.ndim - 1; d >= 0; d--) {
        const struct divided_axis *axis = &extraction->axis[d];
        span[d] = &axis->span[index % axis->spans];
        index /= axis->spans;
        piece.start[d] += span[d]->from;
        piece.size[d] = span[d]->end - span[d]->from;
    }
    return piece;
}

static struct box tile_of_piece(const struct plan *plan, uint64_t index, void *extraction)
{
    const struct span *span[MAX_NDIM];
    (void)plan;
    return piece_at(extraction, index, span);
}

/* One piece on its way from a worker's buffer to the caller's. */
struct delivery {
    const struct extraction *extraction;
    const struct span *span[MAX_NDIM];
    const struct backend *device; /* or null */
    const char *piece;
    int last;           /* the axes after this one are whole in both arrays, */
    size_t step_bytes;  /* and take so much */
    struct moves moves; /* that are not yet queued */
};

static bool queue_moves(struct delivery *delivery, struct error *error)
{
    const bool ok =
        delivery->moves.count == 0 ||
        delivery->device->move(delivery->device, QUEUE_DOWNLOAD, &delivery->moves, error);
    delivery->moves.count = 0;
    return ok;
}

static bool deliver_bytes(struct delivery *delivery, char *to, const char *from, size_t bytes,
                          struct error *error)
{
    struct moves *moves = &delivery->moves;
    if (!delivery->device) {
        memcpy(to, from, bytes);
        return true;
    }
    moves->move[moves->count++] = (struct move){to, from, bytes};
    return moves->count < MAX_MOVES || queue_moves(delivery, error);
}

/* `from` and `to` are the row-major offsets so far. */
static bool deliver(struct delivery *delivery, int d, uint64_t from, uint64_t to, uint64_t length,
                    struct error *error)
{
    const size_t step = delivery->step_bytes;
    if (d > delivery->last)
        return deliver_bytes(delivery, delivery->extraction->data + to * step,
                             delivery->piece + from * step, length * step, error);
    const struct divided_axis *axis = &delivery->extraction->axis[d];
    const struct span *span = delivery->span[d];
    bool ok = true;
    for (const struct stretch *stretch = axis->stretch + span->first;
         stretch < axis->stretch + span->first + span->stretches; stretch++)
        for (uint64_t i = 0; ok && i < (d == delivery->last ? 1 : stretch->length); i++)
            ok = deliver(delivery, d + 1,
                         from * (span->end - span->from) + stretch->from - span->from + i,
                         to * axis->count + stretch->to + i, stretch->length, error);
    return ok;
}

static bool is_one_stretch(const struct divided_axis *axis)
{
    return axis->stretch->length == axis->count;
}

/* A device delivers in the queue that fills the worker's buffer, and so before the next piece is
 * there. Nothing needs to wait for it until the workspace is drained. */
static bool take_piece(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct extraction *extraction = context;
    const struct backend *device = worker->workspace.setup.kept ? worker->shared->backend : NULL;
    struct delivery delivery = {extraction, .device = device, .piece = worker->workspace.written,
                                .last = extraction->region.ndim - 1,
                                .step_bytes = extraction->item_bytes};
    const struct box piece = piece_at(extraction, index, delivery.span);
    for (; delivery.last >= 0 && is_one_stretch(&extraction->axis[delivery.last]); delivery.last--)
        delivery.step_bytes *= piece.size[delivery.last];
    return worker_add(worker, &piece, NULL, error) && (device || worker_drain(worker, error)) &&
           deliver(&delivery, 0, 0, 0, 1, error) &&
           (!device || (queue_moves(&delivery, error) &&
                        device->mark(device, QUEUE_DOWNLOAD,
                                     worker->workspace.event[EVENT_DOWNLOADED], error)));
}

/* Gives a list its places among its own different steps instead. Returns those steps in rising
 * order. The new list follows them in that memory, which the caller frees. */
static uint64_t *close_gaps(struct positions *listed)
{
    const size_t count = listed->count;
    uint64_t *steps =
                 memcpy(allocate(2 * count, sizeof *steps), listed->list, count * sizeof *steps),
             *places = steps + count;
    const size_t different = make_distinct((int64_t *)steps, count);
    for (size_t i = 0; i < count; i++)
        places[i] = count_up_to(steps, different, listed->list[i]) - 1;
    listed->list = places;
    return steps;
}

/* Runs every combination of the parts of the axes from `d` on. Those before give so many pieces. */
static void run_parts(struct pipeline *pipeline, struct extraction *extraction, int d,
                      uint64_t pieces)
{
    if (d == extraction->region.ndim) {
        pipeline_run_tiles(pipeline, 0, pieces, tile_of_piece, take_piece, extraction);
        return;
    }
    const struct positions *wanted = &extraction->along[d];
    const uint64_t part = wanted->list ? extraction->most_listed : wanted->count;
    struct divided_axis *axis = &extraction->axis[d];
    for (uint64_t to = 0; to < wanted->count && !pipeline->stopping; to += part) {
        struct positions some = {MIN(part, wanted->count - to), wanted->first,
                                 wanted->list ? wanted->list + to : NULL};
        uint64_t *steps = NULL;
        if (d == 0 && some.list && slot_takes_any_steps(pipeline->shared.query, pipeline->context))
            steps = close_gaps(&some);
        if (d == 0)
            pipeline->shared.step_at = steps;
        *axis = (struct divided_axis){.count = wanted->count};
        find_stretches(axis, &some, to, pipeline->shared.plan, &extraction->region, d);
        find_spans(axis, pipeline->shared.query, pipeline->shared.plan, d);
        run_parts(pipeline, extraction, d + 1, pieces * axis->spans);
        free(axis->stretch);
        free(axis->span);
        free(steps);
    }
}

bool pass_extract(struct pipeline *pipeline, const struct positions *along, void *data,
                  struct error *error)
{
    const struct query *query = pipeline->shared.query;
    struct extraction extraction = {along, .region = *query_region(query),
                                    .item_bytes = output_item_bytes(&query->format), .data = data};
    uint64_t elements = 1, lists = 0;
    for (int d = 0; d < extraction.region.ndim; d++) {
        elements = saturated_product(elements, along[d].count);
        lists += along[d].list != NULL;
    }
    if (elements == 0)
        return true;
    const size_t listed_bytes =
        MAX(lists, 1) * (2 * sizeof(struct stretch) + sizeof(struct span) + 2 * sizeof(uint64_t));
    extraction.most_listed =
        divide_up(budget_share(pipeline->context->memory, SHARE_POSITIONS), listed_bytes);
    pipeline_expect(pipeline, elements);
    run_parts(pipeline, &extraction, 0, 1);
    pipeline_keep_totals(pipeline, false);
    return pipeline_settle(pipeline, error);
}
