#include "src/query/description.h"

#include "src/core/real.h"
#include "src/query/abscissa.h"
#include "src/query/conversion.h"

#include <inttypes.h>
#include <stdlib.h>

enum { METHODS_BYTES = 8192 };

/* True if the output has neither a dimension nor a scalar coordinate for the axis. */
static bool is_gone(const struct query *query, int axis)
{
    const struct use *use = query_use_along(query, axis);
    if (axis == query->grouped)
        return groups_pool_years(&query->groups);
    return axis_in(query->dropped, axis) &&
           !(use && input_has_times_along(use->input, use_axis_along(use, axis)));
}

/* In cell_methods the CF conventions allow the name of a dimension or a scalar coordinate, or else
 * a standard name. Null if the axis has none of those. */
static const char *name_in_methods(const struct query *query, int axis)
{
    static const char *const of_roles[] = {[ROLE_TIME] = "time",
                                           [ROLE_LATITUDE] = "latitude",
                                           [ROLE_LONGITUDE] = "longitude",
                                           [ROLE_X] = NULL};
    const struct use *use = query->domain.along[axis];
    const char *name = query->domain.name[axis];
    if (!name || !use || !is_gone(query, axis))
        return name;
    const int own = use_axis_along(use, axis), stored = own - input_new_axes(use->input);
    if (of_roles[use->role[own]])
        return of_roles[use->role[own]];
    return stored >= 0
               ? attribute_text(axis_dimension(use->input->variable, stored), "standard_name")
               : NULL;
}

/* Adds an axis's name and a colon. False if it has none. */
static bool add_name(const struct query *query, int axis, char methods[METHODS_BYTES])
{
    const char *name = name_in_methods(query, axis);
    if (name)
        text_append(methods, METHODS_BYTES, "%s: ", name);
    return name != NULL;
}

static int axis_named(const struct domain *domain, const char *word, size_t length)
{
    for (int d = 0; d < domain->shape.ndim; d++)
        if (domain->name[d] && strlen(domain->name[d]) == length &&
            strncmp(domain->name[d], word, length) == 0)
            return d;
    return NO_AXIS;
}

/* The input's own methods, with other names for the axes that are gone. A method that is left
 * without any name goes too. */
static void add_earlier_methods(const struct query *query, const char *text,
                                char methods[METHODS_BYTES])
{
    bool in_names = false, has_name = true;
    for (const char *word = text + strspn(text, " "); *word; word += strspn(word, " ")) {
        const size_t length =
            *word == '(' ? strcspn(word, ")") + (strchr(word, ')') != NULL) : strcspn(word, " ");
        const bool is_name = word[length - 1] == ':';
        const int axis = is_name ? axis_named(&query->domain, word, length - 1) : NO_AXIS;
        has_name = (has_name && (in_names || !is_name)) || (is_name && axis == NO_AXIS);
        in_names = is_name;
        if (axis != NO_AXIS)
            has_name |= add_name(query, axis, methods);
        else if (has_name)
            text_append(methods, METHODS_BYTES, "%.*s ", (int)length, word);
        word += length;
    }
}

/* The two horizontal axes together are "area", once they are gone. False if no axis has a name. */
static bool add_reduced_names(const struct query *query, char methods[METHODS_BYTES])
{
    const struct domain *domain = &query->domain;
    axis_mask horizontal = 0;
    bool any = false;
    for (int d = 0; d < domain->shape.ndim; d++)
        if (axis_in(query->reduced, d) && domain->along[d] && is_gone(query, d) &&
            domain->along[d]->role[use_axis_along(domain->along[d], d)] >= ROLE_LATITUDE)
            horizontal |= (axis_mask)1 << d;
    horizontal = __builtin_popcount(horizontal) == 2 ? horizontal : 0;
    for (int d = 0; d < domain->shape.ndim; d++)
        if (axis_in(query->reduced & ~horizontal, d))
            any |= add_name(query, d, methods);
    if (horizontal)
        text_append(methods, METHODS_BYTES, "area: ");
    return any || horizontal;
}

/* True for a window that has a method: any but a shift. */
static bool slides(const struct query *query)
{
    return request_window(query->request) && request_window(query->request)->kind != WINDOW_SHIFT;
}

/* As CF has it: "time: mean", after what was done before. */
static char *cell_methods(const struct query *query, const struct input *input, const char *method)
{
    const struct quantiles *quantiles = &query->request->reduction.quantiles;
    const char *before = input ? attribute_text(input->variable, "cell_methods") : NULL;
    char methods[METHODS_BYTES] = "", notes[256] = "";
    add_earlier_methods(query, before ? before : "", methods);

    if (query->grouped != NO_AXIS && groups_pool_years(&query->groups))
        text_append(notes, sizeof notes, ", by %s", date_key_names[query->groups.key]);
    if (query->weights)
        text_append(notes, sizeof notes, ", weighted");
    if (query->request->operation.figures == FIGURE(QUANTILE) && quantiles->count == 1)
        text_append(notes, sizeof notes, ", q=%s", text_real(fraction_value(*quantiles->q)).text);
    if (slides(query) && window_is_cumulative(request_window(query->request)))
        text_append(notes, sizeof notes, ", cumulative");
    else if (slides(query))
        text_append(notes, sizeof notes, ", rolling over %" PRIu64 " steps",
                    window_length(request_window(query->request)));
    if (method && (slides(query) ? add_name(query, query->window_axis, methods)
                                 : add_reduced_names(query, methods)))
        text_append(methods, sizeof methods, *notes ? "%s (comment:%s)" : "%s%s", method,
                    notes + (*notes != '\0'));
    return *methods ? text_trimmed(methods) : NULL;
}

static bool is_temperature(const char *units)
{
    struct conversion ignored;
    return units && units_convert(units, "K", &ignored);
}

/* Takes over the units of the values. UDUNITS would turn "K year-1" into a factor and seconds. */
static char *units_of_slope(const struct query *query, char *values)
{
    const char *per = abscissa_units(query);
    if (!values || !units_are_stated(per) || strcmp(per, "1") == 0)
        return values;
    char *text =
        text_format(per[strcspn(per, " */.^0123456789")] ? "%s (%s)-1" : "%s %s-1", values, per);
    free(values);
    return text;
}

/* Only a bare input is still what its names say. */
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
    const struct request *request = query->request;
    const bool weighs_bins = query->computation->map.kind == MAP_BINS;
    const struct syntax *root = query->value[0];
    if (weighs_bins)
        return (struct description){
            .units = units_text(&query->domain, &query->units[query->weights - query->tree.node])};
    const bool is_bare = root->kind == SYNTAX_NAME &&
                         query->domain.use[root->use].measure == MEASURE_NONE &&
                         !figure_is_count_or_index(figure) && !query->value[1] &&
                         figure != FIGURE_DOT && !figure_in(PAIR_FIGURES, figure);
    const struct input *input = is_bare ? query->domain.use[root->use].input : NULL;
    const struct expression_units units = conversion_units_of(query, figure);
    char *text = units_text(&query->domain, &units);
    if (figure == FIGURE_SLOPE || figure == FIGURE_STDERR)
        text = units_of_slope(query, text);
    const struct input *dates = query->units[root - query->tree.node].dates;
    return (struct description){
        .units = text,
        .cell_methods =
            cell_methods(query, input,
                         (!query->along_axes && !slides(query)) || request_regrids(request) ? NULL
                         : figure == FIGURE_DOT && query->weights                           ? "sum"
                                                                  : methods[figure]),
        .calendar_from =
            units.dates || (request->conversion.to_units && figure_is_among_values(figure)) ? dates
                                                                                            : NULL,
        .long_name_from = input,
        .has_standard_name = figure_is_among_values(figure),
        .keeps_attributes = input && input_is_netcdf(input) && figure_is_among_values(figure) &&
                            !request->conversion.to_units && !request->conversion.units,
        .is_temperature_difference = units.is_difference && is_temperature(text),
    };
}

/* Elements are described as a mean of one would be. */
void description_write(struct query *query)
{
    for (int i = 0; i < query->format.variables && query->value[0] && query->request->output.path;
         i++)
        query->format.variable[i].description =
            describe(query, query->along_axes            ? query->reduction.figure[i]
                            : query->request->stage.call ? query->request->stage.call->stage->figure
                                                         : FIGURE_MEAN);
}

char *description_units(const struct query *query)
{
    const struct expression_units units = conversion_units_of(query, FIGURE_MEAN);
    return units_text(&query->domain, &units);
}

void description_free(struct query *query)
{
    for (int i = 0; i < query->format.variables; i++) {
        free(query->format.variable[i].description.units);
        free(query->format.variable[i].description.cell_methods);
    }
}
