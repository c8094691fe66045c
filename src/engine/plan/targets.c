#include "src/engine/plan/targets.h"

#include <math.h>
#include <sys/param.h>

/* The sources of a box span so many chunks, so that few are decoded for two boxes. */
enum { SPANNED_CHUNKS = 4 };

static double chunk_side(const struct plan_request *request, int d)
{
    uint64_t side = 1;
    for (int i = 0; request->input_chunk[i]; i++)
        side = MAX(side, request->input_chunk[i]->size[d]);
    return (double)MIN(side, MAX(request->region.size[d], 1));
}

static double sources_per_target(const struct plan_request *request, int d)
{
    return (double)MAX(request->region.size[d], 1) / (double)request->targets.size[d];
}

/* About so many, in whole chunks of the output. */
static uint64_t side_near(const struct plan_request *request, int d, double targets)
{
    const uint64_t all = request->targets.size[d];
    return MIN(
        roundup((uint64_t)fmax(fmin(rint(targets), (double)all), 1), request->target_chunk.size[d]),
        all);
}

/* How often a chunk is decoded, as far as one axis goes. */
static double decodes_along(const struct plan_request *request, int d, uint64_t side)
{
    const double boxes = (double)request->targets.size[d] / (double)side;
    return request->map_is_local ? fmin(1 + (chunk_side(request, d) - 1) /
                                                ((double)side * sources_per_target(request, d)),
                                        boxes)
                                 : boxes;
}

bool targets_halve(const struct plan_request *request, struct box *targets)
{
    struct box best = *targets;
    double least = INFINITY;
    for (int d = 0; d < targets->ndim; d++) {
        const uint64_t side = targets->size[d], chunk = request->target_chunk.size[d],
                       half = divide_up(divide_up(side, chunk), 2) * chunk;
        const double cost = decodes_along(request, d, half) / decodes_along(request, d, side);
        if (half < side && cost < 0.9 * least) {
            least = cost;
            best = *targets;
            best.size[d] = half;
        }
    }
    *targets = best;
    return least < INFINITY;
}

struct box targets_of_a_box(const struct plan_request *request, uint64_t best_elements,
                            uint64_t most)
{
    struct box targets = request->targets;
    double inner = fmax((double)box_count(&request->region), 1), wanted = (double)best_elements;
    for (int d = 0; d < targets.ndim && request->map_is_local; d++) {
        const double chunk = chunk_side(request, d);
        inner /= (double)MAX(request->region.size[d], 1);
        if (!axis_in(request->mapped, d))
            continue;
        const double ratio = sources_per_target(request, d),
                     sources = fmax(wanted / inner, chunk > 1 ? SPANNED_CHUNKS * chunk : 1);
        targets.size[d] = side_near(request, d, sources / ratio);
        wanted /= (double)targets.size[d] * ratio;
    }
    while (box_count(&targets) > most && targets_halve(request, &targets))
        continue;
    return targets;
}
