#include "src/query/description.h"

#include "src/query/units_algebra.h"
#include "src/storage/pairing.h"

#include <stdio.h>
#include <stdlib.h>

static struct expression_units units_of(const struct query *query, const struct syntax *root)
{
    char *ignored = NULL;
    const struct expression_units units =
        units_of_expression(&query->frame, &query->tree, root, &ignored);
    free(ignored);
    return units;
}

/* Such a figure is a quantity of the same kind as they are. */
static bool is_among_values(enum figure figure)
{
    return 1u << figure & (FIGURE(MIN) | FIGURE(MAX) | FIGURE(MEAN) | SELECTED_FIGURES);
}

/* `units` are those of the values. A total or a spread of dates is no date. */
static struct expression_units units_of_figure(const struct query *query, enum figure figure,
                                               struct expression_units units)
{
    if (figure_is_count_or_index(figure))
        return (struct expression_units){.state = UNITS_ARE_UNKNOWN};
    if (figure == FIGURE_DOT)
        return units_product(units,
                             units_of(query, query->weights ? query->weights : query->value[1]));
    return is_among_values(figure)
               ? units
               : units_power(units, figure == FIGURE_VARIANCE || figure == FIGURE_VAR ? 2 : 1);
}

/* As CF has it: "time: mean", after what was done before. */
static char *cell_methods(const struct query *query, const struct input *input, const char *method)
{
    char *before = input ? attribute_text(input->dataset.id, "cell_methods") : NULL,
         added[2048] = "";
    for (int d = 0; method && d < query->frame.shape.ndim; d++)
        if (axis_in(query->reduced, d) && query->frame.name[d])
            text_append(added, sizeof added, "%s: ", query->frame.name[d]);
    if (!*added)
        return before;
    const struct quantiles *quantiles = &query->request->quantiles;
    char notes[256] = "";
    if (query->grouped != NO_AXIS && groups_pool_years(&query->groups))
        text_append(notes, sizeof notes, ", by %s", date_key_names[query->groups.key]);
    if (query->weights)
        text_append(notes, sizeof notes, ", weighted");
    if (query->request->operation.figures == FIGURE(QUANTILE) && quantiles->count == 1)
        text_append(notes, sizeof notes, ", q=%s", text_real(fraction_value(*quantiles->q)).text);
    text_append(added, sizeof added, *notes ? "%s (comment:%s)" : "%s%s", method,
                notes + (*notes != '\0'));
    char *all = text_format("%s%s%s", before ? before : "", before && *before ? " " : "", added);
    free(before);
    return all;
}

/* Only a bare input is still what its names say. With several figures, --units is of the values. */
static struct description describe(const struct query *query, enum figure figure)
{
    static const char *const methods[FIGURE_KINDS] = {[FIGURE_MIN] = "minimum",
                                                      [FIGURE_MAX] = "maximum",
                                                      [FIGURE_SUM] = "sum",
                                                      [FIGURE_MEAN] = "mean",
                                                      [FIGURE_VARIANCE] = "variance",
                                                      [FIGURE_VAR] = "variance",
                                                      [FIGURE_STD] = "standard_deviation",
                                                      [FIGURE_MEDIAN] = "median",
                                                      [FIGURE_QUANTILE] = "quantile"};
    const struct syntax *root = query->value[0];
    const char *given = query->request->units;
    const bool is_bare =
        root->kind == SYNTAX_NAME && !figure_is_count_or_index(figure) && figure != FIGURE_DOT;
    const struct input *input = is_bare ? query->frame.use[root->use].input : NULL;
    struct expression_units units = units_of(query, root);
    if (given) {
        units = (struct expression_units){.state = UNITS_ARE_KNOWN};
        snprintf(units.text, sizeof units.text, "%s", given);
    }
    units = units_of_figure(query, figure, units);
    return (struct description){
        .units =
            given && query->format.variables == 1 ? text_format("%s", given) : units_text(&units),
        .cell_methods = cell_methods(query, input,
                                     !query->along_axes                       ? NULL
                                     : figure == FIGURE_DOT && query->weights ? "sum"
                                                                              : methods[figure]),
        .calendar_from = units.state == UNITS_ARE_KNOWN ? units.dates : NULL,
        .long_name_from = input,
        .has_standard_name = is_among_values(figure),
    };
}

/* Elements are described as a mean of one would be. */
void description_write(struct query *query)
{
    for (int i = 0; i < query->format.variables && query->value[0]; i++)
        query->format.variable[i].description =
            describe(query, query->along_axes ? query->reduction.figure[i] : FIGURE_MEAN);
}

char *description_units(const struct query *query)
{
    const struct expression_units units = units_of(query, query->value[0]);
    return units_text(&units);
}

void description_free(struct query *query)
{
    for (int i = 0; i < query->format.variables; i++) {
        free(query->format.variable[i].description.units);
        free(query->format.variable[i].description.cell_methods);
    }
}

static char *axis_doubt(const struct frame *frame, int axis)
{
    struct paired_axis first = {0};
    char *doubt = NULL;
    for (const struct use *use = frame->use; !doubt && use < frame->use + frame->uses; use++) {
        const int own = use_axis_along(use, axis);
        if (own == NO_AXIS)
            continue;
        const struct paired_axis side = {use->input, own, use->view.pick[own]};
        if (first.input && (first.input != side.input || first.axis != side.axis))
            doubt = pairing_doubt(&first, &side, axis);
        if (!first.input || !first.input->axis_name[first.axis])
            first = side;
    }
    return doubt;
}

char *description_doubt(const struct query *query)
{
    char *doubt = NULL;
    for (int d = 0; !doubt && d < query->frame.shape.ndim; d++)
        doubt = axis_doubt(&query->frame, d);
    if (!doubt && query->request->operation.figures == FIGURE(COMPARISON)) {
        const struct expression_units units[2] = {units_of(query, query->value[0]),
                                                  units_of(query, query->value[1])};
        if (units[0].state == UNITS_ARE_KNOWN && units[1].state == UNITS_ARE_KNOWN &&
            strcmp(units[0].text, units[1].text) != 0 && !query->converts_dates)
            doubt = text_format("their units are '%s' and '%s'", units[0].text, units[1].text);
    }
    if (query->tree.nodes > 0)
        units_of_expression(&query->frame, &query->tree, &query->tree.node[query->tree.nodes - 1],
                            &doubt);
    return doubt;
}
