#include "src/job/histogram.h"

#include "src/job/staging.h"
#include "src/reduce/edges.h"

#include <stdlib.h>
#include <sys/param.h>

/* Sets the extremes of the values, or 0 and 1 if there are none. Either may be infinite or NaN. */
static bool find_range(struct job *job, struct request request, bool finite_only, double range[2],
                       struct error *error)
{
    const struct team *team = job->resources.context->team;
    struct stage extremes;
    request.operation.figures = FIGURE(MIN) | FIGURE(MAX);
    request.output.path = NULL;
    request.reduction.finite_only = finite_only;
    const bool ok = stage_run(&extremes, &request, &job->resources, error);
    const struct totals *totals = extremes.outcome.totals;
    const struct encoding *values = &extremes.query.reduction.values;
    const enum dtype type = dtype_writable(values->type);
    if (ok && team->rank == 0 &&
        (uint64_t)totals->missing < box_count(query_region(&extremes.query))) {
        const bool is_reversed = values->scale < 0;
        range[is_reversed] =
            encoding_unpack(values, element_real(type, element_of_key(type, ~totals->lowest)));
        range[!is_reversed] =
            totals->sum.word[EXACT_NANS] > 0
                ? NAN
                : encoding_unpack(values,
                                  element_real(type, element_of_key(type, totals->highest)));
    } else {
        range[0] = 0, range[1] = 1;
    }
    stage_close(&extremes);
    team_broadcast(team, range, 2 * sizeof *range);
    job->preparing_passes++;
    return ok;
}

/* The range is first sought over all values. Leaving out those that are not finite is slower, so it
 * is done only if an extreme turns out not to be finite. */
bool histogram_run(struct job *job, struct error *error)
{
    struct staging staging;
    double range[2], *edges = NULL;
    const bool is_ready = staging_begin(&staging, job, job->request, error);
    struct request request = staging.request;
    const bool has_edges =
        is_ready &&
        (request.reduction.edges ||
         (find_range(job, request, false, range, error) &&
          (both_finite(range[0], range[1]) || find_range(job, request, true, range, error)) &&
          edges_between(range[0], range[1], request.reduction.bins, &edges, error)));
    request.reduction.edges = edges ? edges : request.reduction.edges;
    const bool ok = has_edges && staging_run_last(&staging, &request, error);
    staging_end(&staging);
    free(edges);
    return ok;
}
