#include "src/engine/histogram_range.h"

#include "src/reduce/edges.h"

/* Runs a job for the extremes of what a histogram takes. `*is_finite` is false if some of it is
 * not. */
static bool find_range(struct job *job, bool finite_only, double range[2], bool *is_finite,
                       struct error *error)
{
    struct request request = job->request;
    struct job extremes;
    request.operation.figures = FIGURE(MIN) | FIGURE(MAX);
    request.output = NULL;
    request.finite_only = finite_only;
    bool ok = job_run(&extremes, &request, job->session, error);
    const struct totals *totals = extremes.outcome.totals;
    const struct encoding *values = &extremes.query.reduction.values;
    const enum dtype type = dtype_writable(values->type);
    if (ok && job->session->team->rank == 0 &&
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
    job_close(&extremes);
    MPI_Bcast(range, 2, MPI_DOUBLE, 0, job->session->team->all);
    *is_finite = both_finite(range[0], range[1]);
    job->outcome.passes++;
    return ok;
}

/* Leaving out what is not finite takes a program, so the first try is without. */
bool histogram_find_edges(struct job *job, struct error *error)
{
    struct request *request = &job->request;
    double range[2];
    bool is_finite;
    if (request->operation.figures != FIGURE(HISTOGRAM) || request->edges)
        return true;
    bool ok = find_range(job, false, range, &is_finite, error) &&
              (is_finite || find_range(job, true, range, &is_finite, error)) &&
              edges_between(range[0], range[1], request->bins, &job->edges, error);
    request->edges = job->edges;
    return ok;
}
