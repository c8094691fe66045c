#include "src/command/terms.h"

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
    struct quantiles *quantiles = &options->request.reduction.quantiles;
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
    const uint64_t bins = options->request.reduction.bins = items_in(list) - 1;
    bool ok = (bins > 0 && bins <= MAX_BINS) ||
              FAIL_USAGE(error, "give from 2 to %d, as in 0,1,10", MAX_BINS + 1);
    free(options->edges);
    options->request.reduction.edges = options->edges = allocate(bins + 1, sizeof *options->edges);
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

/* Adds one, or several with commas between. A whole number stays exact. */
static bool take_markers(char *list, struct user_markers *markers, struct error *error)
{
    struct attribute_numbers *numbers = &markers->numbers;
    const int before = numbers->count;
    for (const char *word; (word = strsep(&list, ", "));) {
        const int place = numbers->count;
        if (!attribute_parse_numbers(word, numbers))
            return FAIL_USAGE(error, "'%s' is not a number", word);
        if (numbers->count > MAX_MARKERS)
            return FAIL_USAGE(error, "there can be at most %d", MAX_MARKERS);
        if (word[strspn(word, "+-0123456789")])
            markers->have_points |= 1U << place;
    }
    return numbers->count > before || FAIL_USAGE(error, "give a number, such as -999");
}

/* An end that is left out stays as it is. A whole number stays exact. */
static bool parse_bound(const char *text, size_t length, long double *bound)
{
    struct attribute_numbers numbers = {0};
    char *word = text_format("%.*s", (int)length, text);
    const bool ok = attribute_parse_numbers(word, &numbers) && numbers.count <= 1;
    if (ok && numbers.count == 1)
        *bound = *numbers.value;
    free(word);
    return ok;
}

static bool parse_valid_range(const char *text, struct valid_range *range)
{
    const char *colon = strchr(text, ':');
    *range = valid_range_of_all();
    return colon && parse_bound(text, (size_t)(colon - text), &range->lowest) &&
           parse_bound(colon + 1, strlen(colon + 1), &range->highest);
}

bool terms_is_valid_range(const char *text)
{
    struct valid_range ignored;
    return strcmp(text, "off") == 0 || parse_valid_range(text, &ignored);
}

static bool take_valid_range(const char *text, struct input_options *reading, struct error *error)
{
    reading->valid_range = !*text                     ? RANGE_STATED
                           : strcmp(text, "off") == 0 ? RANGE_OFF
                                                      : RANGE_GIVEN;
    if (reading->valid_range != RANGE_GIVEN)
        return true;
    if (!parse_valid_range(text, &reading->range))
        return FAIL_USAGE(error, "'%s' is neither off nor LO:HI, such as 0:100 or 0:", text);
    return reading->range.lowest <= reading->range.highest ||
           FAIL_USAGE(error, "'%s' does not rise", text);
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
    switch (id) {
    case OPTION_Q:
        return take_quantiles(options, text, error);
    case OPTION_MIN_VALID:
        return (parse_fraction(text, &request->map.min_valid, error) ||
                FAIL_USAGE(error, "'%s' is not a share from 0 to 1, such as 0.5", text)) &&
               (request->map.min_valid.below <= UINT64_C(1) << 53 ||
                FAIL_USAGE(error, "give at most 15 places"));
    case OPTION_BINS:
        return parse_count(text, 1, MAX_BINS, &request->reduction.bins, error);
    case OPTION_RANGE:
        return take_range(text, options->range, error);
    case OPTION_EDGES:
        return take_edges(options, text, error);
    case OPTION_MISSING:
        return take_markers(text, &request->reading.markers, error);
    case OPTION_VALID_RANGE:
        return take_valid_range(text, &request->reading, error);
    case OPTION_ATOL:
        return take_tolerance(text, &request->reduction.atol, error);
    case OPTION_RTOL:
        return take_tolerance(text, &request->reduction.rtol, error);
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

static bool take_method(const char *text, struct request *request, struct error *error)
{
    const bool regrids = request_regrids(request);
    int method = 0;
    const bool ok = parse_choice(text, regrids ? regrid_method_names : quantile_method_names,
                                 regrids ? REGRID_METHODS : METHOD_COUNT, &method, error);
    if (regrids)
        request->map.method = method;
    else
        request->reduction.quantiles.method = method;
    return ok || FAIL_WITHIN(error, "--method");
}

bool terms_complete(struct options *options, struct error *error)
{
    static const struct fraction half = {1, 2};
    struct request *request = &options->request;
    const figure_set figures = request->operation.figures;
    if (options->method && !take_method(options->method, request, error))
        return false;
    if (!(options->given & OPTION(MIN_VALID)))
        request->map.min_valid = half;
    if (figures == FIGURE(MEDIAN))
        request->reduction.quantiles = (struct quantiles){1, &half, METHOD_LINEAR};
    if (figures == FIGURE(QUANTILE) && !options->q)
        return FAIL_USAGE(error, "quantile needs a list such as --q 0.5,0.95");
    /* Values outside the range can differ too. */
    if (figures == FIGURE(COMPARISON) && request->reading.valid_range == RANGE_USUAL)
        request->reading.valid_range = RANGE_OFF_FOR_VALUES;
    if (figures == FIGURE(HISTOGRAM) && request->reduction.bins == 0)
        request->reduction.bins = DEFAULT_BINS;
    if (!(options->given & OPTION(RANGE)))
        return true;
    const bool ok = edges_between(options->range[0], options->range[1], request->reduction.bins,
                                  &options->edges, error);
    request->reduction.edges = options->edges;
    if (!ok)
        error->status = STATUS_USAGE;
    return ok;
}
