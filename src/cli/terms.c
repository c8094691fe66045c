#include "src/cli/terms.h"

#include "src/reduce/edges.h"

#include <stdlib.h>

static size_t items_in(const char *list)
{
    size_t count = 1;
    for (; *list; list++)
        count += *list == ',';
    return count;
}

static bool take_quantiles(struct options *options, char *list, struct error *error)
{
    struct quantiles *quantiles = &options->request.quantiles;
    bool ok = items_in(list) <= MAX_QUANTILES ||
              FAIL_USAGE(error, "there can be at most %d", MAX_QUANTILES);
    free(options->q);
    quantiles->q = options->q = allocate(items_in(list), sizeof *options->q);
    for (quantiles->count = 0; ok && list;)
        ok = parse_fraction(strsep(&list, ","), &options->q[quantiles->count++], error);
    return ok;
}

static bool take_edges(struct options *options, char *list, struct error *error)
{
    const uint64_t bins = options->request.bins = items_in(list) - 1;
    bool ok = (bins > 0 && bins <= MAX_BINS) ||
              FAIL_USAGE(error, "give from 2 to %d, as in 0,1,10", MAX_BINS + 1);
    free(options->edges);
    options->request.edges = options->edges = allocate(bins + 1, sizeof *options->edges);
    for (double *edge = options->edges; ok && list; edge++)
        ok = parse_real(strsep(&list, ","), edge, error);
    return ok && edges_rise(options->edges, bins, error);
}

static bool take_range(char *text, double range[2], struct error *error)
{
    char *colon = strchr(text, ':');
    if (!colon)
        return FAIL_USAGE(error, "'%s' is not LOW:HIGH, such as 0:1", text);
    *colon = '\0';
    return parse_real(text, &range[0], error) && parse_real(colon + 1, &range[1], error) &&
           ((range[0] <= range[1] && both_finite(range[0], range[1])) ||
            FAIL_USAGE(error, "it must rise from one finite number to another"));
}

static bool take_tolerance(const char *text, double *tolerance, struct error *error)
{
    return parse_real(text, tolerance, error) &&
           ((*tolerance >= 0 && is_finite(*tolerance)) ||
            FAIL_USAGE(error, "'%s' is not a finite number from 0 up", text));
}

static bool take(struct options *options, enum option_id id, char *text, struct error *error)
{
    struct request *request = &options->request;
    int method = 0;
    switch (id) {
    case OPTION_Q:
        return take_quantiles(options, text, error);
    case OPTION_METHOD:
        if (!parse_choice(text, quantile_method_names, METHOD_COUNT, &method, error))
            return false;
        request->quantiles.method = method;
        return true;
    case OPTION_BINS:
        return parse_count(text, 1, MAX_BINS, &request->bins, error);
    case OPTION_RANGE:
        return take_range(text, options->range, error);
    case OPTION_EDGES:
        return take_edges(options, text, error);
    case OPTION_ATOL:
        return take_tolerance(text, &request->atol, error);
    case OPTION_RTOL:
        return take_tolerance(text, &request->rtol, error);
    default:
        return true;
    }
}

bool terms_take(struct options *options, enum option_id id, const char *text, struct error *error)
{
    char *copy = text_format("%s", text ? text : "");
    const bool ok = take(options, id, copy, error);
    free(copy);
    return ok;
}

bool terms_complete(struct options *options, struct error *error)
{
    static const struct fraction half = {1, 2};
    struct request *request = &options->request;
    const figure_set figures = request->operation.figures;
    if (figures == FIGURE(MEDIAN))
        request->quantiles = (struct quantiles){1, &half, METHOD_LINEAR};
    if (figures == FIGURE(QUANTILE) && !options->q)
        return FAIL_USAGE(error, "quantile needs a list such as --q 0.5,0.95");
    if (figures == FIGURE(HISTOGRAM) && request->bins == 0)
        request->bins = DEFAULT_BINS;
    if (!(options->given & OPTION(RANGE)))
        return true;
    const bool ok =
        edges_between(options->range[0], options->range[1], request->bins, &options->edges, error);
    request->edges = options->edges;
    if (!ok)
        error->status = STATUS_USAGE;
    return ok;
}
