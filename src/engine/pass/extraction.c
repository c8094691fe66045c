#include "src/engine/pass/extraction.h"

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

static void find_stretches(struct divided_axis *axis, const struct positions *wanted,
                           const struct plan *plan, const struct box *region, int d)
{
    for (uint64_t to = 0, length; to < wanted->count; to += length) {
        const uint64_t from = wanted->list ? wanted->list[to] : wanted->first + to,
                       most = MIN(end_of_tile(plan, region, d, from) - from, wanted->count - to);
        length = wanted->list ? 1 : most;
        while (length < most && wanted->list[to + length] == from + length)
            length++;
        axis->stretch = array_with_room(axis->stretch, axis->stretches, sizeof *axis->stretch);
        axis->stretch[axis->stretches++] = (struct stretch){from, to, length};
    }
    if (axis->stretches > 0)
        qsort(axis->stretch, axis->stretches, sizeof *axis->stretch, by_start);
}

/* The steps along an axis that it costs little to read without need. */
static uint64_t cheap_gap(const struct query *query, int d)
{
    enum { CHEAP_ELEMENTS = 1 << 14 };
    const struct box inner = box_flatten(query_region(query), first_axes(d + 1));
    return CHEAP_ELEMENTS / MAX(box_count(&inner), 1);
}

static uint64_t chunk_side(const struct query *query, int d)
{
    const struct use *use = query->domain.along[d];
    return use && use->input->needs.decodes && use->input->needs.unit.ndim > 0
               ? use->input->needs.unit.size[use_axis_along(use, d)]
               : 1;
}

static void find_spans(struct divided_axis *axis, const struct query *query,
                       const struct plan *plan, int d)
{
    const uint64_t side = chunk_side(query, d), gap = side > 1 ? side - 1 : cheap_gap(query, d);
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
    int last;          /* the axes after this one are whole in both arrays, */
    size_t step_bytes; /* and take so much */
};

/* `from` and `to` are the row-major offsets so far. */
static bool deliver(const struct delivery *delivery, int d, uint64_t from, uint64_t to,
                    uint64_t length, struct error *error)
{
    if (d > delivery->last) {
        const size_t step = delivery->step_bytes;
        char *target = delivery->extraction->data + to * step;
        if (delivery->device)
            return delivery->device->copy(delivery->device, QUEUE_DOWNLOAD, target,
                                          delivery->piece + from * step, length * step, error);
        memcpy(target, delivery->piece + from * step, length * step);
        return true;
    }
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

static bool take_piece(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    const struct extraction *extraction = context;
    const struct backend *device = worker->workspace.setup.kept ? worker->shared->backend : NULL;
    struct delivery delivery = {extraction, .device = device, .piece = worker->workspace.written,
                                .last = extraction->region.ndim - 1,
                                .step_bytes = extraction->item_bytes};
    const struct box piece = piece_at(extraction, index, delivery.span);
    for (; delivery.last >= 0 && extraction->axis[delivery.last].stretches == 1; delivery.last--)
        delivery.step_bytes *= piece.size[delivery.last];
    if (!worker_add(worker, &piece, NULL, error) || !worker_drain(worker, error))
        return false;
    struct event *done = worker->workspace.event[EVENT_DOWNLOADED];
    return deliver(&delivery, 0, 0, 0, 1, error) &&
           (!device || (device->mark(device, QUEUE_DOWNLOAD, done, error) &&
                        device->wait(device, done, error)));
}

bool pass_extract(struct pipeline *pipeline, const struct positions *along, void *data,
                  struct error *error)
{
    const struct query *query = pipeline->shared.query;
    struct extraction extraction = {*query_region(query),
                                    .item_bytes = output_item_bytes(&query->format), .data = data};
    uint64_t pieces = 1, elements = 1;
    for (int d = 0; d < extraction.region.ndim; d++)
        elements = saturated_product(elements, along[d].count);
    if (elements == 0)
        return true;
    for (int d = 0; d < extraction.region.ndim; d++) {
        struct divided_axis *axis = &extraction.axis[d];
        axis->count = along[d].count;
        find_stretches(axis, &along[d], pipeline->shared.plan, &extraction.region, d);
        find_spans(axis, query, pipeline->shared.plan, d);
        pieces *= axis->spans;
    }
    pipeline_expect(pipeline, elements);
    pipeline_run_tiles(pipeline, 0, pieces, tile_of_piece, take_piece, &extraction);
    for (int d = 0; d < extraction.region.ndim; d++) {
        free(extraction.axis[d].stretch);
        free(extraction.axis[d].span);
    }
    pipeline_keep_totals(pipeline, false);
    return pipeline_settle(pipeline, error);
}
