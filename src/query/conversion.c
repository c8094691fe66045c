#include "src/query/conversion.h"

#include "src/cf/related.h"

#include <stdlib.h>

static const struct expression_units *units_of(const struct query *query, const struct syntax *node)
{
    return &query->units[node - query->tree.node];
}

static bool is_variance(enum figure figure)
{
    return figure == FIGURE_VARIANCE || figure == FIGURE_VAR;
}

/* `units` are those of the values. A total or a spread of dates is no date. */
static struct expression_units units_of_figure(const struct query *query, enum figure figure,
                                               struct expression_units units)
{
    if (figure_is_count_or_index(figure))
        return (struct expression_units){.state = UNITS_ARE_UNKNOWN};
    if (figure == FIGURE_CORR)
        return units_given("1");
    if (figure == FIGURE_INTERCEPT)
        return units;
    if (figure == FIGURE_DOT || figure == FIGURE_COV)
        return units_times(units,
                           *units_of(query, query->weights ? query->weights : query->value[1]));
    units.is_difference |=
        is_variance(figure) || figure == FIGURE_STD || figure_in(TREND_FIGURES, figure);
    return figure_is_among_values(figure) ? units
                                          : units_raised(units, is_variance(figure) ? 2 : 1);
}

/* The one figure that --units and --to-units speak of. With several, they speak of the values. */
static enum figure main_figure(const struct query *query)
{
    const struct operation *operation = &query->request->operation;
    if (operation->kind != OPERATION_REDUCE || operation->figures == STATS_FIGURES ||
        operation->figures == FIGURE(HISTOGRAM))
        return FIGURE_MEAN;
    return operation->figures == FIGURE(SUM) && query->weights
               ? FIGURE_DOT
               : (enum figure)__builtin_ctz(operation->figures);
}

static struct expression_units as_given(const char *text, struct expression_units own)
{
    struct expression_units units = units_given(text);
    units.is_difference = own.is_difference;
    return units;
}

struct expression_units conversion_units_of(const struct query *query, enum figure figure)
{
    const struct request *request = query->request;
    const char *given =
        request->conversion.to_units ? request->conversion.to_units : request->conversion.units;
    const struct expression_units values = *units_of(query, query->value[0]),
                                  own = units_of_figure(query, figure, values);
    if (!given)
        return own;
    if (figure == main_figure(query) && !query->converts_values)
        return as_given(given, own);
    return units_of_figure(query, figure, as_given(given, values));
}

/* A variance is converted through its values, so its units may be given as theirs too. */
static bool find_factor(struct query *query, const char *from, const char *calendar,
                        enum figure figure, struct error *error)
{
    const char *to = query->request->conversion.to_units;
    struct conversion *by = &query->conversion;
    if (units_convert_dated(from, calendar, to, calendar, by)) {
        by->factor = is_variance(figure) ? sqrtl(by->factor) : by->factor;
        return true;
    }
    char *root = is_variance(figure) ? units_product(&(struct unit_power){from, 1}, 1, 2) : NULL;
    query->converts_values = root && units_convert(root, to, by);
    free(root);
    return query->converts_values ||
           FAIL(error,
                "--to-units: '%s' cannot be converted to '%s'; --units says what they really are, "
                "and an expression can apply a factor%s",
                from, to, units_trouble());
}

static bool convert(struct query *query, struct error *error)
{
    const enum figure figure = main_figure(query);
    const struct expression_units own =
        units_of_figure(query, figure, *units_of(query, query->value[0]));
    char *from = query->request->conversion.units ? text_copy(query->request->conversion.units)
                                                  : units_text(&query->domain, &own);
    const char *calendar = own.dates ? calendar_of(own.dates->variable) : NULL;
    const bool ok = from ? find_factor(query, from, calendar, figure, error)
                         : FAIL(error, "--to-units: the units of the result are not known; say "
                                       "what they are with --units");
    if (own.is_difference || figure == FIGURE_DOT)
        query->conversion.shift = 0;

    free(from);
    return ok &&
           (query->conversion.shift == 0 || !domain_has_totals(&query->domain) ||
            FAIL(error,
                 "--to-units: the two scales have different zeros, so a sum cannot be converted; "
                 "convert the values within it, as in sum(t - 273.15, time)"));
}

bool conversion_find(struct query *query, struct error *error)
{
    query->conversion = (struct conversion){1, 0};
    query->units = allocate(query->tree.nodes, sizeof *query->units);
    return (units_of_nodes(&query->domain, &query->tree, query->request->conversion.ignore_units,
                           query->units, error) &&
            (!query->request->conversion.to_units || convert(query, error))) ||
           query_blame_inputs(query, error);
}

/* Dividing by a whole number rounds once, where multiplying by 0.01 would have rounded that too. */
struct value conversion_apply(struct graph *graph, struct value value, struct conversion conversion)
{
    const double factor = (double)conversion.factor, divisor = (double)(1 / conversion.factor);
    const bool divides = divisor > 1 && divisor == rint(divisor) && conversion.shift == 0;
    const struct value by = graph_real(graph, DTYPE_FLOAT64, divides ? divisor : factor);
    value = graph_cast(graph, value, DTYPE_FLOAT64, 0);
    if (conversion.shift == 0)
        return graph_binary(graph, divides ? OP_DIV : OP_MUL, value, by);
    return graph_ternary(graph, OP_FMA, value, by,
                         graph_real(graph, DTYPE_FLOAT64, (double)conversion.shift));
}
