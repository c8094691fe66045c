#include "src/job/window_feed.h"

#include "kernels/common/slide.h"
#include "src/backend/downloader.h"
#include "src/core/budget.h"
#include "src/engine/feeding.h"
#include "src/engine/plan/planning.h"
#include "src/query/inner.h"
#include "src/reduce/finish.h"
#include "src/reduce/window.h"

#include <stdlib.h>
#include <sys/param.h>

/* Larger boxes gain nothing: starting and ending one takes a few percent of its time. */
#define MOST_HELD_BYTES (16 * GIB)
#define DOWNLOAD_BYTES (256 * KIB)

/* A step takes a device a microsecond or so, however few columns it has. */
enum { LEAST_COLUMNS = 256 };

/* While the pipeline runs, the windows follow it whenever they have so many steps to take. */
enum { STEPS_TO_FOLLOW = 128 };

struct listed_tile {
    struct box box;      /* in the pipeline's region */
    uint64_t first_step; /* that it or a later tile has */
    bool is_queued;
};

/* Boxes are on the result's axes. Along the window's, the array has the results of the steps from
 * its start on, up to `after` steps before `taken`. Later steps have their values, or nothing. */
struct window_feed {
    struct feed base;
    struct stage *stage;
    const struct window *window;

    struct team alone;
    struct context context;
    struct pipeline pipeline;
    bool has_pipeline;
    struct listed_tile *tiles;         /* of the pipeline's run */
    uint64_t tile_count, tiles_queued; /* the second counts those before the first that is not */

    uint64_t room;        /* the size of `device` */
    struct buffer device; /* the windows, and then the array */
    struct windows windows;
    uint64_t taken;       /* the step that the windows take next */
    uint64_t first_whole; /* the first step whose window has had all its values */

    pthread_mutex_t lock; /* for threads that slide the windows, or download */
    struct downloader downloader;
};

static uint64_t length_of(const struct window_feed *feed)
{
    return feed->base.shape.size[feed->base.axis];
}

static uint64_t columns_of(const struct window_feed *feed, const struct box *box)
{
    const struct box across = box_flatten(box, (axis_mask)1 << feed->base.axis);
    return box_count(&across);
}

static uint64_t windows_bytes(const struct window_feed *feed, const struct box *box)
{
    const uint64_t bytes =
        saturated_product(columns_of(feed, box), windows_column_bytes(feed->window));
    return roundup(MIN(bytes, MAX_ARRAY_BYTES) + WINDOWS_FIXED_BYTES, PLACE_ALIGNMENT);
}

static uint64_t steps_needed(const struct window_feed *feed, const struct box *box)
{
    return MIN(box->size[feed->base.axis] + feed->window->after, length_of(feed));
}

static uint64_t bytes_needed(const struct window_feed *feed, const struct box *box)
{
    return windows_bytes(feed, box) +
           columns_of(feed, box) * steps_needed(feed, box) * feed->base.held.item_bytes;
}

static bool fits(const struct feed *base, const struct box *box)
{
    const struct window_feed *feed = (const struct window_feed *)base;
    return bytes_needed(feed, box) <= feed->room;
}

static bool download(struct window_feed *feed, void *to, const void *from, size_t bytes,
                     struct error *error)
{
    pthread_mutex_lock(&feed->lock);
    const bool ok = downloader_fetch(&feed->downloader, QUEUE_COMPUTE, to, from, bytes, error);
    pthread_mutex_unlock(&feed->lock);
    return ok;
}

static bool read_box(struct feed *base, const struct box *box, void *data, struct error *error)
{
    const size_t item = base->held.item_bytes;
    bool ok = true;
    for (struct runs run = runs_of(box, &base->held.box, box); ok && runs_next(&run);)
        ok = download((struct window_feed *)base, (char *)data + run.to * item,
                      (const char *)base->held.data + run.from * item, run.length * item, error);
    return ok;
}

/* True if the windows can reach the box from where they are, and have no more steps to take for it
 * than new ones would. */
static bool can_go_on(const struct window_feed *feed, const struct box *box)
{
    const struct box *held = &feed->base.held.box;
    const int d = feed->base.axis;
    struct box across = *box;
    across.start[d] = held->start[d];
    across.size[d] = steps_needed(feed, box);
    return feed->base.held.data && box_holds(held, &across) &&
           box->start[d] >= MAX(held->start[d], feed->first_whole) &&
           (window_is_cumulative(feed->window) ||
            box->start[d] <= feed->taken + feed->window->before);
}

static bool begin_windows(struct window_feed *feed, const struct box *box, struct error *error)
{
    const struct backend *backend = feed->context.backend;
    struct device_array *held = &feed->base.held;
    const int d = feed->base.axis;
    const uint64_t columns = columns_of(feed, box), offset = windows_bytes(feed, box);
    feed->taken = window_is_cumulative(feed->window)
                      ? 0
                      : box->start[d] - MIN(box->start[d], feed->window->before);
    feed->first_whole = feed->taken > 0 ? box->start[d] : 0;
    held->data = (char *)feed->device.data + offset;
    held->box = *box;
    held->box.start[d] = feed->taken;
    held->box.size[d] = MIN((feed->room - offset) / columns / held->item_bytes, length_of(feed));
    return backend->zero(backend, feed->device.data,
                         windows_begin(&feed->windows, feed->window,
                                       &feed->stage->query.format.variable->encoding, columns,
                                       feed->device.data),
                         error);
}

/* Moves the steps from `start` on to the front, in pieces that do not overlap their new places. */
static bool forget_before(struct window_feed *feed, uint64_t start, struct error *error)
{
    struct device_array *held = &feed->base.held;
    const struct device_array old = *held;
    const int d = feed->base.axis;
    const uint64_t distance = start - old.box.start[d], end = MIN(feed->taken, length_of(feed));
    struct box piece = old.box;
    bool ok = true;
    held->box.start[d] = start;
    for (piece.start[d] = start; distance > 0 && piece.start[d] < end; piece.start[d] += distance) {
        piece.size[d] = MIN(distance, end - piece.start[d]);
        const struct grid slabs = grid_of_slabs(&piece, MAX_LAUNCH_ELEMENTS);
        for (uint64_t i = 0; ok && i < slabs.count; i++) {
            const struct box slab = grid_box(&slabs, i);
            ok = device_array_copy(feed->context.backend, QUEUE_COMPUTE, &slab, &old, held, error);
        }
    }
    return ok;
}

static bool breaks_runs(const struct window_feed *feed, uint64_t step)
{
    return feed->window->kind == WINDOW_RUN_LENGTH && inner_window_jumps(&feed->stage->query, step);
}

/* Queues the steps before `end`. At the end of the axis the windows go on, until the last step has
 * its result. */
static bool slide_to(struct window_feed *feed, uint64_t end, struct error *error)
{
    const struct backend *backend = feed->context.backend;
    const struct box *held = &feed->base.held.box,
                     inner = box_flatten(held, first_axes(feed->base.axis + 1));
    bool ok = true;
    while (ok && feed->taken < end) {
        uint64_t stored = 1;
        while (feed->taken + stored < end && !breaks_runs(feed, feed->taken + stored))
            stored++;
        const uint64_t steps =
            stored + (feed->taken + stored == length_of(feed) ? feed->window->after : 0);
        ok = backend->slide(backend,
                            &(struct slide){feed->windows, feed->base.held.data,
                                            held->size[feed->base.axis], box_count(&inner),
                                            feed->taken - held->start[feed->base.axis], steps,
                                            stored, breaks_runs(feed, feed->taken)},
                            error);
        feed->windows.steps += steps;
        feed->taken += steps;
    }
    return ok;
}

/* Slides the windows over the steps whose values are all in the queue. */
static bool follow_tiles(struct window_feed *feed, uint64_t index, struct error *error)
{
    bool ok = true;
    pthread_mutex_lock(&feed->lock);
    feed->tiles[index].is_queued = true;
    while (feed->tiles_queued < feed->tile_count && feed->tiles[feed->tiles_queued].is_queued)
        feed->tiles_queued++;
    if (feed->tiles_queued < feed->tile_count &&
        feed->tiles[feed->tiles_queued].first_step >= feed->taken + STEPS_TO_FOLLOW)
        ok = slide_to(feed, feed->tiles[feed->tiles_queued].first_step, error);
    pthread_mutex_unlock(&feed->lock);
    return ok;
}

static struct box tile_at(const struct plan *plan, uint64_t index, void *feed)
{
    (void)plan;
    return ((struct window_feed *)feed)->tiles[index].box;
}

/* The values go to their place in the queue that slides the windows. */
static bool take_tile(struct worker *worker, uint64_t index, void *context, struct error *error)
{
    struct window_feed *feed = context;
    const struct backend *backend = worker->shared->backend;
    const struct box *tile = &feed->tiles[index].box;
    const struct device_array values = {worker->workspace.written,
                                        box_project(tile, query_region(&feed->stage->query), 0),
                                        feed->base.held.item_bytes};
    return worker_add(worker, tile, NULL, error) &&
           backend->follow(backend, QUEUE_COMPUTE, worker->workspace.event[EVENT_DOWNLOADED],
                           error) &&
           device_array_copy(backend, QUEUE_COMPUTE, &values.box, &values, &feed->base.held,
                             error) &&
           follow_tiles(feed, index, error);
}

/* The part of the pipeline's region that has the held columns' values from `taken` up to `end`, and
 * the first and the last of the plan's tiles that meet it. */
static struct box find_values(const struct window_feed *feed, uint64_t end, uint64_t tile[2])
{
    const struct grid *tiles = &feed->stage->plan.kept;
    struct box part = feed->base.held.box;
    uint64_t last[MAX_NDIM];
    part.start[feed->base.axis] = feed->taken;
    part.size[feed->base.axis] = end - feed->taken;
    for (int d = 0; d < part.ndim; d++) {
        part.start[d] += tiles->region.start[d];
        last[d] = part.start[d] + part.size[d] - 1;
    }
    grid_locate(tiles, part.start, &tile[0]);
    grid_locate(tiles, last, &tile[1]);
    return part;
}

static uint64_t end_of_tile(const struct window_feed *feed, uint64_t end)
{
    const struct grid *tiles = &feed->stage->plan.kept;
    const int d = feed->base.axis;
    uint64_t tile[2] = {0};
    find_values(feed, end, tile);
    const struct box last = grid_box(tiles, tile[1]);
    return last.start[d] + last.size[d] - tiles->region.start[d];
}

static void list_tiles(struct window_feed *feed, uint64_t end)
{
    const struct grid *tiles = &feed->stage->plan.kept;
    uint64_t range[2] = {0};
    const struct box part = find_values(feed, end, range);
    feed->tile_count = feed->tiles_queued = 0;
    for (uint64_t index = range[0]; index <= range[1]; index++) {
        const struct box tile = grid_box(tiles, index);
        if (!box_meets(&tile, &part))
            continue;
        feed->tiles = array_with_room(feed->tiles, feed->tile_count, sizeof *feed->tiles);
        feed->tiles[feed->tile_count++] = (struct listed_tile){.box = box_intersect(&tile, &part)};
    }
    for (uint64_t i = feed->tile_count, first = end; i-- > 0;)
        feed->tiles[i].first_step = first = MIN(first, feed->tiles[i].box.start[feed->base.axis] -
                                                           tiles->region.start[feed->base.axis]);
}

/* Computes the values up to `end`, and slides the windows over them. */
static bool take_steps(struct window_feed *feed, uint64_t end, struct error *error)
{
    uint64_t has_collided = false;
    list_tiles(feed, end);
    pipeline_run_tiles(&feed->pipeline, 0, feed->tile_count, tile_at, take_tile, feed);
    free(feed->tiles);
    feed->tiles = NULL;
    const bool ok = pipeline_settle(&feed->pipeline, error);
    /* A change is the cause of any other failure. */
    return stage_inputs_unchanged(feed->stage, error) && ok && slide_to(feed, end, error) &&
           download(feed, &has_collided, feed->windows.has_collided, sizeof has_collided, error) &&
           (!has_collided || FAIL(error, COLLISION_TEXT));
}

/* It goes on to the end of a tile if there is room, so that no chunk is decoded twice. Where it
 * must make room, it keeps what it can of the earlier steps, which another stage may be about to
 * ask for. */
static bool hold(struct feed *base, const struct box *box, struct error *error)
{
    struct window_feed *feed = (struct window_feed *)base;
    const struct box *held = &base->held.box;
    const int d = feed->base.axis;
    const uint64_t after = feed->window->after,
                   needed = MIN(box->start[d] + box->size[d] + after, length_of(feed));
    bool ok = can_go_on(feed, box) || begin_windows(feed, box, error);
    while (ok && feed->taken < needed) {
        const uint64_t wanted = end_of_tile(feed, needed),
                       unfinished = MAX(feed->taken, held->start[d] + after) - after;
        if (wanted > held->start[d] + held->size[d])
            ok = forget_before(
                feed, MIN(MIN(box->start[d], unfinished), wanted - held->size[d] * 3 / 4), error);
        const uint64_t end = MIN(wanted, held->start[d] + held->size[d]);
        ok = ok && take_steps(feed, end, error);
    }
    return ok || syntax_blame(feed->stage->query.request->stage.call, error);
}

/* Later stages go through their tiles in row-major
 * order. Unless a chunk spans the window's axis, they come back to it only after all the axes that
 * follow. */
static struct box least_box(const struct window_feed *feed)
{
    const int d = feed->base.axis;
    struct box box = feed->base.chunk;
    if (box.size[d] == length_of(feed))
        return box;
    box.size[d] = MIN(2 * box.size[d] + window_length(feed->window), length_of(feed));
    for (int later = d + 1; later < box.ndim; later++)
        box.size[later] = feed->base.shape.size[later];
    return box;
}

/* The same on every rank. */
static bool is_worth_planning(const struct window_feed *feed, const struct context *context)
{
    const struct box *shape = &feed->base.shape;
    bool is = team_min(context->team, context->backend->is_device) && box_count(shape) > 0 &&
              (context->decode == WHERE_GPU || columns_of(feed, shape) >= LEAST_COLUMNS);
    for (int d = 0; d < shape->ndim; d++)
        is &= shape->size[d] <= UINT32_MAX;
    return is;
}

static bool plan_feed(struct window_feed *feed)
{
    struct stage *stage = feed->stage;
    struct error ignored;
    if (!planning_make(&stage->query, &feed->context, NULL, &stage->plan, &ignored) ||
        *stage->plan.wanted_budgets.text || feeding_find_misfit(&stage->query, &stage->plan))
        return false;
    feed->base.chunk = feed->base.shape;
    for (int d = 0; d < feed->base.shape.ndim; d++)
        feed->base.chunk.size[d] = MIN(stage->plan.kept.first.size[d], feed->base.shape.size[d]);
    feed->base.least = least_box(feed);
    return fits(&feed->base, &feed->base.least);
}

/* Another program may have taken the memory since the budget was set. The cores can do the work. */
static bool take_memory(struct window_feed *feed)
{
    const struct backend *backend = feed->context.backend;
    struct error ignored;
    if (!backend->open_memory(backend, &feed->device, feed->room, &ignored)) {
        feed->device = (struct buffer){0};
        return false;
    }
    feed->has_pipeline = true;
    return pipeline_open(&feed->pipeline, &feed->context, &feed->stage->query, &feed->stage->plan,
                         NULL, &ignored) &&
           downloader_open(&feed->downloader, backend, DOWNLOAD_BYTES, &ignored);
}

struct feed *window_feed_open(struct stage *stage, const struct context *context,
                              struct feed_budget *budget)
{
    const struct query *query = &stage->query;
    struct window_feed *feed = allocate(1, sizeof *feed);
    *feed = (struct window_feed){
        {query->format.shape, query->window_axis, .depth = feeding_depth(query) + 1, .fits = fits,
         .hold = hold, .read = read_box, .held.item_bytes = output_item_bytes(&query->format)},
        stage,
        &query->request->stage.call->stage->window,
        .alone = team_alone(),
        .context = *context,
        .lock = PTHREAD_MUTEX_INITIALIZER};
    const uint64_t for_pipeline = budget_share(budget->device_memory, SHARE_FEED_PIPELINE);
    feed->room = MIN(MIN(budget->device_memory - for_pipeline, MOST_HELD_BYTES),
                     bytes_needed(feed, &feed->base.shape));
    feed->context.memory = budget->memory;
    feed->context.device_memory = for_pipeline;
    feed->context.show_progress = NULL;
    const bool is_planned = is_worth_planning(feed, context) &&
                            residence_bytes(query->computation) < for_pipeline && plan_feed(feed);
    feed->context.team = &feed->alone;
    if (team_min(context->team, is_planned && take_memory(feed))) {
        *budget = (struct feed_budget){budget->memory - stage->plan.spare_bytes,
                                       for_pipeline + feed->room};
        return &feed->base;
    }
    window_feed_close(&feed->base);
    plan_free(&stage->plan);
    return NULL;
}

void window_feed_measure(struct feed *base, const struct team *team)
{
    struct window_feed *feed = (struct window_feed *)base;
    struct pipeline *pipeline = &feed->pipeline;
    const uint64_t whole = pipeline->elements * query_element_bytes(&feed->stage->query);
    pipeline->passes = (int)MAX(pipeline->shared.bytes_done / MAX(whole, 1), 1);
    feed->context.team = team;
    outcome_measure(&feed->stage->outcome, pipeline);
    feed->context.team = &feed->alone;
    feed->stage->outcome.device_memory += feed->room;
}

void window_feed_close(struct feed *base)
{
    struct window_feed *feed = (struct window_feed *)base;
    if (!feed)
        return;
    const struct backend *backend = feed->context.backend;
    if (feed->has_pipeline)
        pipeline_close(&feed->pipeline);
    if (feed->device.data)
        backend->close_memory(backend, &feed->device);
    downloader_close(&feed->downloader);
    free(feed);
}
