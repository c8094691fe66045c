#include "src/engine/array_reader.h"

#include "src/core/budget.h"
#include "src/engine/feed.h"

#include <stdlib.h>
#include <sys/param.h>

#define SCRATCH_BYTES (256 * KIB)

/* Tiles have about this side along both axes that a transposed array is read across. */
enum { TRANSPOSED_SIDE = 512 };

/* The boxes in which a view that is not plain is read: chunks, where part of one costs as much. */
static struct box unit_of(const struct query *query, int array)
{
    const struct array_source *source = query_source(query, array);
    const struct read_needs *needs = &source->input->needs;
    const size_t item = dtype_size(source->array.type);
    if (source->kind == SOURCE_ELEMENTS && needs->decodes && needs->unit.ndim > 0 &&
        box_count(&needs->unit) * item <=
            budget_share(source->input->terms.budget, SHARE_GATHERED_CHUNK))
        return needs->unit;
    return view_unit(&source->array.view, &source->input->shape, item,
                     MIN(SCRATCH_BYTES, budget_share(source->input->terms.budget, SHARE_SCRATCH)) /
                         item);
}

static size_t scratch_bytes(const struct query *query, int number)
{
    const struct array *array = &query->computation->array[number];
    if (array->held || view_is_plain(&array->view) || view_count(&array->view) == 0)
        return 0;
    const struct box unit = unit_of(query, number);
    return box_count(&unit) * dtype_size(array->type);
}

/* The memory that reading one array takes in each worker. */
static size_t worker_bytes(const struct query *query, int array)
{
    const struct input *input = query_input_of(query, array);
    return scratch_bytes(query, array) + (input ? reader_bytes(input) : 0);
}

/* Along an axis that is reversed or goes round, tiles cannot follow the chunks. So they span many
 * chunks, and only those at their ends are decoded twice. Most axes are then spanned whole. */
static uint64_t side_when_reordered(const struct pick *pick, uint64_t side)
{
    enum { SPANNED_CHUNKS = 16 };
    const bool fits_grid = pick->period % side == 0 && (pick->start + (pick->step < 0)) % side == 0;
    return fits_grid ? side : MIN(pick->count, SPANNED_CHUNKS * side);
}

/* The input's chunk on the region's axes. Returns false unless its chunks lie on that one's grid.
 */
static bool chunk_on_region(const struct box *region, const struct view *view,
                            const struct box *unit, struct box *chunk)
{
    bool aligned = true;
    *chunk = box_flatten(&(struct box){.ndim = region->ndim}, UINT32_MAX);
    for (int own = 0; own < view->ndim; own++) {
        const struct pick *pick = &view->pick[own];
        const int d = view->axis[own];
        if (d == NO_AXIS || d == region->ndim)
            continue;
        const uint64_t step = llabs(pick->step),
                       side = chunk->size[d] = divide_up(unit->size[own], step);
        if (!pick->table && !pick_is_strided(pick) && step == 1)
            chunk->size[d] = side_when_reordered(pick, side);
        aligned &= side == 1 || (pick_is_strided(pick) && unit->size[own] % step == 0 &&
                                 pick->start / step % side == region->start[d] % side);
    }
    return aligned;
}

/* False unless the array's rows run across the region's. */
static bool square_for_transposing(const struct box *region, const struct view *view,
                                   struct box *chunk)
{
    int inner = NO_AXIS, last = NO_AXIS;
    for (int own = 0; own < view->ndim; own++) {
        inner =
            view->pick[own].count > 1 && view->axis[own] < region->ndim ? view->axis[own] : inner;
        last = MAX(last, inner);
    }
    *chunk = box_flatten(&(struct box){.ndim = region->ndim}, UINT32_MAX);
    if (inner != last)
        chunk->size[inner] = chunk->size[last] = TRANSPOSED_SIDE;
    return inner != last;
}

static void find_cuts(const struct box *region, const struct input *input, const struct view *view,
                      struct array_chunks *chunks, struct plan_request *request)
{
    const struct pick *pick = &view->pick[input->parts.axis];
    const int d = view->axis[input->parts.axis];
    if (!input->series || !input->needs.irregular || d == NO_AXIS || d == region->ndim ||
        !pick_is_range(pick) || pick->start != region->start[d])
        return;
    request->cuts = chunks->cuts = parts_cuts(&input->parts, &request->cut_count);
    request->cut_axis = d;
}

void array_readers_describe(const struct query *query, struct array_chunks *chunks,
                            struct plan_request *request)
{
    const struct computation *computation = query->computation;
    int count = 0;
    chunks->cuts = NULL;
    for (int i = 0; i < query->arrays.count; i++)
        request->rank_bytes += query->arrays.source[i].held.bytes;
    for (int i = 0; i < query->scope.inputs; i++)
        request->rank_bytes +=
            query->scope.input[i].needs.shared_bytes + times_bytes(&query->scope.input[i].times);
    for (size_t i = 0; i < query->domain.tables; i++)
        request->rank_bytes += sequence_bytes(query->domain.table[i]);
    request->rank_bytes += sequence_bytes(&query->groups.of_step);
    for (int i = 0; i < computation->arrays; i++) {
        const struct input *input = query_input_of(query, i);
        const struct view *view = &computation->array[i].view;
        request->worker_bytes += worker_bytes(query, i);
        if (query_feed_of(query, i)) {
            chunk_on_region(&computation->region, view, &query_feed_of(query, i)->chunk,
                            &chunks->chunk[count]);
            request->input_chunk[count] = &chunks->chunk[count];
            count++;
        }
        if (!input)
            continue;
        const struct read_needs *needs = &input->needs;
        struct box *chunk = &chunks->chunk[count];
        request->buffer_item_bytes += reader_element_bytes(input) * computation->array[i].columns;
        request->has_runs |= !needs->decodes;
        if (needs->unit.ndim > 0) {
            const bool aligned = chunk_on_region(&computation->region, view, &needs->unit, chunk);
            request->whole_tiles |=
                needs->decodes && (needs->library || needs->irregular || !aligned);
            if (count == 0)
                find_cuts(&computation->region, input, view, chunks, request);
        }
        if (needs->unit.ndim > 0 || square_for_transposing(&computation->region, view, chunk))
            request->input_chunk[count++] = chunk;
    }
}

bool array_reader_open(struct array_reader *reader, const struct query *query, int array,
                       struct phases *phases, struct error *error)
{
    const struct input *input = query_input_of(query, array);
    reader->query = query;
    reader->array = array;
    return buffer_open(&reader->scratch, scratch_bytes(query, array), error) &&
           (!input || reader_open(&reader->reader, input, phases, error));
}

void array_reader_close(struct array_reader *reader)
{
    reader_close(&reader->reader);
    buffer_close(&reader->scratch);
}

static bool read_source(void *context, const struct box *box, void *data, struct error *error)
{
    struct array_reader *reader = context;
    struct feed *feed = query_feed_of(reader->query, reader->array);
    if (feed)
        return feed->read(feed, box, data, error);
    return array_source_read(query_source(reader->query, reader->array), &reader->reader, box, data,
                             error);
}

bool array_reader_read(struct array_reader *reader, const struct box *box, void *data,
                       struct error *error)
{
    const struct computation *computation = reader->query->computation;
    const struct array *array = &computation->array[reader->array];
    const struct box seen = computation_view_box(computation, reader->array, box);
    struct view_source source = {dtype_size(array->type), .scratch = reader->scratch.data,
                                 .read = read_source, .context = reader};
    if (array->held) {
        view_gather(&array->view, &seen, source.item_bytes, &array->held_box, array->held, data);
        return true;
    }
    if (source.scratch)
        source.unit = unit_of(reader->query, reader->array);
    return view_read(&array->view, &seen, &source, data, error);
}
