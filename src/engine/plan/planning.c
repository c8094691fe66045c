#include "src/engine/plan/planning.h"

#include "src/backend/residence.h"
#include "src/core/budget.h"
#include "src/engine/device/slot.h"
#include "src/reduce/counters.h"
#include "src/write/chunk_writer.h"
#include "src/write/csv.h"
#include "src/write/output.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* Each thing that a cell keeps takes at least a word. Stacking frames saves moving those, but moves
 * the elements once more, so it pays where they are well over the elements' size. */
static bool cells_outweigh_input(const struct query *query)
{
    return __builtin_popcount(query->reduction.keeps & KEEP_ALL) * sizeof(uint64_t) >
           2 * computation_element_bytes(query->computation);
}

/* Says whose chunks the planner has refused, and returns false. */
static bool blame_largest_chunk(const struct query *query, const char *output,
                                const struct plan_request *request, struct error *error)
{
    const struct input *largest = NULL;
    uint64_t most = request->output_chunk
                        ? box_count(request->output_chunk) *
                                  (request->cell_bytes + request->stored_item_bytes) +
                              chunk_writer_bytes(&query->format)
                        : 0;
    for (int i = query->computation->arrays - 1; i >= 0; i--) {
        const struct input *input = query_input_of(query, i);
        if (input && input->needs.unit.ndim &&
            reader_bytes(input) + input->needs.shared_bytes >= most) {
            largest = input;
            most = reader_bytes(input) + input->needs.shared_bytes;
        }
    }
    if (query->reduction.terms.bins && request->cell_bytes > most)
        return FAIL_WITHIN(error, "with %" PRIu64 " bins", query->reduction.terms.bins);
    if (largest)
        return FAIL_IN_INPUT(error, largest);
    if (request->output_chunk && box_count(request->output_chunk) > 1 &&
        error->status == STATUS_FAILED)
        text_append(error->text, sizeof error->text, ", or --chunks smaller than %s",
                    box_describe(&query->format.chunk).text);
    return FAIL_WITHIN(error, "%s", output ? output : "the result");
}

/* Per element of a launch: its arrays, what is stored of them, and the kernels' scratch. */
static uint64_t device_item_bytes(const struct query *query, const struct backend *backend)
{
    enum { SAMPLE = 1 << 10 };
    const plane_set planes = query_has_cells(query) ? query->reduction.planes : 0;
    if (!backend->is_device)
        return 0;
    return computation_read_bytes(query->computation) +
           computation_stored_bytes(query->computation) +
           (request_stays_on_device(query->request) ? output_item_bytes(&query->format) : 0) +
           divide_up(backend->scratch_bytes(backend, planes, SAMPLE), SAMPLE);
}

/* Collective. Tiles that a device may decode are kept so small that they leave most of its budget
 * for slots, and that a slot can list their chunks. */
static void leave_room_for_slots(const struct query *query, const struct context *context,
                                 struct plan_request *request)
{
    const uint64_t share = budget_share(request->device_budget, SHARE_LAUNCHES) / request->workers /
                           MAX(request->device_item_bytes, 1);
    uint64_t elements = request->best_tile_elements;
    bool decodes = false;
    for (int i = 0; i < query->computation->arrays && context->backend->is_device &&
                    context->decode != WHERE_CPU;
         i++) {
        const struct input *input = slot_takes(query, i, context->decode == WHERE_AUTO);
        if (!input)
            continue;
        const uint64_t per_chunk =
            box_count(&input->region) / MAX(grid_over(&input->region, &input->needs.unit).count, 1);
        elements = MIN(elements, MIN(share, MAX_SLOT_CHUNKS / 2 * per_chunk));
        decodes = true;
    }
    request->best_tile_elements = team_min(context->team, MAX(elements, 1));
    request->device_decodes = team_max(context->team, decodes);
}

/* Groups that pool the years come round again and again. */
static void describe_groups(const struct query *query, struct plan_request *request)
{
    const int d = query->grouped;
    if (d == NO_AXIS)
        return;
    request->groups = query->groups.count;
    request->grouped = d;
    request->chunk_groups = query_chunk_groups(query);
    for (int i = 0; request->input_chunk[i]; i++) {
        const uint64_t steps = request->input_chunk[i]->size[d];
        request->groups_alternate |= steps > 1 && groups_pool_years(&query->groups);
        request->groups_met =
            MAX(request->groups_met,
                MIN(steps * request->groups / MAX(request->region.size[d], 1), request->groups));
    }
}

/* Links that are not separable are all gone through for each piece. */
static void describe_map(const struct query *query, struct plan_request *request)
{
    const struct sparse_map *map = &query->computation->map;
    const struct box cells = query_cells(query);
    request->mapped = box_count(&cells) > 0 ? map->axes : 0;
    request->targets = box_flatten(&cells, ~request->mapped);
    request->target_chunk = query_target_chunk(query);
    request->map_is_local = sparse_map_is_local(map);
    request->spanned = map->kind == MAP_LINKS && !map->is_separable ? query->reduced : 0;
    request->whole_tiles |= request->spanned != 0;
    request->rank_bytes += map->table.bytes;
}

/* A worker that finishes a tile's cells alone has to wait for the device each time, behind a whole
 * batch if that decodes. Where cells have so many steps, a band of them costs little. */
static bool band_spares_waiting(const struct query *query, const struct backend *backend)
{
    enum { MANY_STEPS = 256 };
    return backend->is_device && query_has_cells(query) &&
           (reduction_scatters(&query->reduction)
                ? query->reduction.terms.most_steps
                : query->reduction.terms.least_steps) >= MANY_STEPS;
}

/* Returns a cell's room. The cells of a chunk should be in one band, and so should a few rows. */
static size_t describe_counters(const struct query *query, struct plan_request *request)
{
    const struct box cells = query_cells(query);
    struct counters_request wanted = {
        box_count(&cells), 2048,
        MIN(request->budget, budget_share(request->device_budget, SHARE_BESIDE_SLOTS)),
        request->workers, request->ranks};
    for (int i = 0; request->input_chunk[i]; i++) {
        uint64_t unit = request->groups_alternate ? request->groups : 1;
        for (int d = 0; d < cells.ndim; d++)
            unit *= axis_in(request->mapped, d) && !request->map_is_local ? cells.size[d]
                    : axis_in(request->mapped, d)
                        ? divide_up(MIN(request->input_chunk[i]->size[d], request->region.size[d]),
                                    query->computation->map.block[d])
                    : axis_in(query->reduced, d)
                        ? 1
                        : MIN(request->input_chunk[i]->size[d], cells.size[d]);
        wanted.unit_cells = MAX(wanted.unit_cells, unit);
    }
    const size_t room = counters_room(&query->reduction, &wanted);
    request->cell_bytes = counters_cell_bytes(&query->reduction, room);
    request->always_band = true;
    return room;
}

/* A caller often reads steps of the first axis that lie apart. Unless those can share a tile, each
 * takes a whole one's room on a device. */
static uint64_t elements_of_a_read(const struct query *query, const struct context *context)
{
    enum { LEAST_ELEMENTS = 1 << 18 };
    const struct box step = box_flatten(query_region(query), 1);
    return slot_takes_any_steps(query, context) ? UINT64_MAX
                                                : MAX(box_count(&step), LEAST_ELEMENTS);
}

/* From values that are the same on every rank. */
bool planning_make(const struct query *query, const struct context *context, const char *output,
                   struct plan *plan, struct error *error)
{
    const struct team *team = context->team;
    const struct backend *backend = context->backend;
    const struct box output_chunk = query_output_chunk(query);
    struct array_chunks chunks;
    struct plan_request request = {
        .region = *query_region(query),
        .reduced = query_has_cells(query) ? query->reduced : 0,
        .output_chunk = query->format.chunked ? &output_chunk : NULL,
        .ranks = team->ranks,
        .budget = context->memory,
        .withheld = context->withheld,
        .device_budget =
            context->device_memory -
            (context->device_memory < UINT64_MAX ? residence_bytes(query->computation) : 0),
    };
    /* Collective calls stand apart, since C leaves the order within an initializer open. */
    request.workers = (int)team_max(team, context->mine.threads);
    array_readers_describe(query, &chunks, &request);
    worker_describe(query, &request);
    const size_t batch_bytes =
        query->format.chunked
            ? chunk_writer_batch_bytes(team->ranks, request.workers, request.budget)
            : 0;
    request.worker_bytes += batch_bytes;
    if (output_kind_of(query->request->output.path) == OUTPUT_CSV)
        request.rank_bytes +=
            MIN(csv_bytes(&query->format), budget_share(request.budget, SHARE_TABLE));
    /* A device is sent one array after another, so its pieces go by the widest. */
    const uint64_t piece_bytes =
        team_min(team, backend->is_device ? request.item_bytes
                                          : computation_element_bytes(query->computation));
    /* What a program makes of resident arrays alone is neither read nor uploaded. */
    request.best_tile_elements =
        team_max(team, backend->tile_bytes) / (query->computation->loads_only_resident
                                                   ? piece_bytes
                                                   : computation_element_bytes(query->computation));
    if (request_is_read(query->request))
        request.best_tile_elements =
            MIN(request.best_tile_elements, elements_of_a_read(query, context));
    request.best_buffer_elements =
        team_max(team,
                 query_has_cells(query) ? backend->cells_buffer_bytes : backend->buffer_bytes) /
        piece_bytes;
    request.best_tile_cells = team_max(team, backend->tile_cells);
    request.best_tile_steps = cells_outweigh_input(query) ? team_min(team, backend->tile_steps) : 1;

    request.always_band = team_max(team, band_spares_waiting(query, backend));
    describe_groups(query, &request);
    describe_map(query, &request);
    request.keeps_bands_small = request.mapped && !team_max(team, backend->is_device);
    request.device_item_bytes = team_max(team, device_item_bytes(query, backend));
    leave_room_for_slots(query, context, &request);
    request.rank_bytes = team_max(team, request.rank_bytes);
    const size_t room = query_has_counters(query) ? describe_counters(query, &request) : 0;
    bool ok =
        plan_make(&request, plan, error) || blame_largest_chunk(query, output, &request, error);
    plan->cell_room = room;
    plan->batch_bytes = batch_bytes;
    free(chunks.cuts);
    return ok;
}
