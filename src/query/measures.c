#include "src/query/measures.h"

#include "src/array/areas.h"
#include "src/array/axis.h"
#include "src/array/catalog.h"
#include "src/cf/durations.h"
#include "src/cf/related.h"
#include "src/format/attribute.h"
#include "src/format/file.h"

#include <stdlib.h>

enum measure measure_named(const struct scope *scope, const struct syntax *node)
{
    const enum measure measure = !node->text || node->result || node->index ? MEASURE_NONE
                                 : strcmp(node->name, "area") == 0          ? MEASURE_AREA
                                 : strcmp(node->name, "duration") == 0      ? MEASURE_DURATION
                                                                            : MEASURE_NONE;
    return measure != MEASURE_NONE && !scope_knows(scope, node->name) ? measure : MEASURE_NONE;
}

static bool has_measure(struct variable *variable, enum measure measure)
{
    if (measure == MEASURE_DURATION)
        return variable_has_axis(variable, "time", true);
    char *auxiliary = related_of_role(variable, ROLE_LATITUDE);
    const bool has =
        auxiliary || (!variable->is_dimension && variable_has_axis(variable, "lat", false));
    free(auxiliary);
    return has;
}

/* A stage's result may have lost the neighbours of a curvilinear grid's cells, so for areas it
 * comes last. */
static int find_among_inputs(const struct scope *scope, enum measure measure)
{
    int found = -1;
    for (int i = scope->inputs - 1; i >= 0; i--) {
        const bool is_last_resort = measure == MEASURE_AREA && scope->about[i].result;
        const bool may_be_joined_by_time =
            measure == MEASURE_DURATION && found < 0 && scope->input[i].members.files.count > 1;
        if (!(is_last_resort && found >= 0) &&
            (has_measure(scope->input[i].variable, measure) || may_be_joined_by_time))
            found = i;
    }
    return found;
}

/* The first variable of the operand's first file that has it, or null. The caller frees the path.
 */
static char *find_in_file(const struct scope *scope, const struct scope_operand *operand,
                          enum measure measure)
{
    struct text_list paths = {0};
    struct error ignored;
    struct file *file =
        operand->is_number ? NULL : file_open(scope->files, *operand->files.paths.text, &ignored);
    char *found = NULL;
    if (file)
        catalog_list(file, CATALOG_DATA, &paths, &ignored);
    for (size_t i = 0; !found && i < paths.count; i++) {
        struct variable *variable = variable_open(file, paths.text[i], NULL, NULL);
        found = variable && has_measure(variable, measure) ? text_copy(paths.text[i]) : NULL;
        variable_close(variable);
    }
    text_list_free(&paths);
    file_close(file);
    return found;
}

/* As in "area: areacella volume: volcello". Null unless the file has it. The caller frees it. */
static char *path_of_stated_area(struct variable *variable)
{
    struct text_list words = text_words(attribute_text(variable, "cell_measures"), ": ");
    const struct variable *area = NULL;
    for (size_t i = 0; i + 1 < words.count; i += 2)
        area = strcmp(words.text[i], "area") == 0 ? related_variable(variable, words.text[i + 1])
                                                  : area;
    text_list_free(&words);
    return area && area->file == variable->file ? text_copy(area->path) : NULL;
}

static bool is_agreed(const struct scope *scope, int choice, struct error *error)
{
    return team_first_different(scope->team, &choice, sizeof choice) == 0 ||
           FAIL(error, "the inputs are not the same files on every rank");
}

bool measure_find_input(struct scope *scope, const struct syntax *node, enum measure *measure,
                        int *input, struct error *error)
{
    *input = find_among_inputs(scope, *measure);
    bool ok = is_agreed(scope, *input, error);
    for (int i = 0; ok && *input < 0 && i < scope->operands; i++) {
        char *path = find_in_file(scope, &scope->operand[i], *measure);
        ok = is_agreed(scope, path != NULL, error) &&
             (!path || scope_open_variable(scope, &scope->operand[i].files, path, input, error));
        free(path);
    }
    if (!ok || *input < 0)
        return ok &&
               FAIL_AT(error, node, "%s needs an input that has %s, or a variable of that name",
                       node->name, *measure == MEASURE_AREA ? "latitudes" : "times");
    char *stated =
        *measure == MEASURE_AREA ? path_of_stated_area(scope->input[*input].variable) : NULL;
    *measure = stated ? MEASURE_NONE : *measure;
    ok = is_agreed(scope, stated != NULL, error) &&
         (!stated || scope_open_beside(scope, stated, input, error));
    free(stated);
    return ok;
}

bool measure_index(struct input *input, enum measure measure, struct syntax *node,
                   struct error *error)
{
    bool has_times = false;
    if (measure == MEASURE_DURATION && !input_times(input, &has_times, error))
        return false;
    const axis_mask axes = measure == MEASURE_AREA ? areas_axes(input)
                           : has_times             ? (axis_mask)1 << input->times.axis
                                                   : 0;
    node->index = allocate(1, sizeof *node->index);
    node->index->items = input->shape.ndim;
    for (int d = 0; d < input->shape.ndim; d++)
        node->index->item[d] =
            axis_in(axes, d) ? slice_of_all() : (struct slice_item){.kind = ITEM_INDEX};
    return axes || FAIL_AT(error, node, "%s:%s has no axis to take the %s along", input->name.file,
                           input->name.dataset, node->name);
}

bool measure_extents(const struct use *use, int own, double *extent, struct error *error)
{
    const struct pick *pick = &use->view.pick[own];
    const double *handed = use->result ? use->result->axis[own].extent : NULL;
    const bool has_times = input_has_times_along(use->input, own);
    if (!use->result)
        return has_times ? durations_find(&use->input->times, pick, extent, error)
                         : use->role[own] != ROLE_TIME &&
                               areas_widths(use->input, own, pick, extent, error);
    for (uint64_t i = 0; handed && i < pick->count; i++)
        extent[i] = handed[pick_index(pick, i)];
    return handed ||
           FAIL(error, "the %s of its input have no bounds, and no spacing to tell %s by",
                has_times ? "times" : "coordinates", has_times ? "a duration" : "an area");
}

/* Holds an array along some of the use's own axes, and gives its elements to be filled in. */
static double *hold(struct arrays *arrays, struct graph *graph, const struct use *use,
                    axis_mask own, struct value *value, struct error *error)
{
    axis_mask axes = 0;
    for (int d = 0; d < use->view.ndim; d++)
        axes |=
            axis_in(own, d) && use->view.axis[d] != NO_AXIS ? (axis_mask)1 << use->view.axis[d] : 0;
    return arrays_hold_doubles(arrays, graph, axes, value, error);
}

/* On a regular grid, an area is the product of a factor for each axis. */
static bool load_areas(struct arrays *arrays, struct graph *graph, const struct use *use,
                       struct value *value, struct error *error)
{
    const axis_mask axes = areas_axes(use->input);
    if (!areas_are_regular(use->input)) {
        double *areas = hold(arrays, graph, use, axes, value, error);
        bool is_cut = false;
        for (int d = 0; d < use->view.ndim; d++)
            is_cut |= axis_in(axes, d) && use_is_cut(use, d);
        return areas && areas_of_cells(use->input, &use->view, is_cut, areas, error);
    }
    *value = graph_real(graph, DTYPE_FLOAT64, areas_unit(__builtin_popcount(axes) == 2));
    for (int d = 0; d < use->view.ndim; d++) {
        struct value factor;
        if (!axis_in(axes, d))
            continue;
        double *widths = hold(arrays, graph, use, (axis_mask)1 << d, &factor, error);
        if (!widths || !measure_extents(use, d, widths, error))
            return false;
        *value = graph_binary(graph, OP_MUL, *value, factor);
    }
    return true;
}

bool measure_load(struct arrays *arrays, struct graph *graph, const struct use *use,
                  struct value *value, struct error *error)
{
    const struct times *times = &use->input->times;
    if (box_count(&arrays->shape) == 0) {
        *value = graph_real(graph, DTYPE_FLOAT64, 0);
        return true;
    }
    if (use->measure == MEASURE_AREA)
        return load_areas(arrays, graph, use, value, error) || FAIL_IN_INPUT(error, use->input);
    double *seconds = hold(arrays, graph, use, (axis_mask)1 << times->axis, value, error);
    return (seconds && measure_extents(use, times->axis, seconds, error)) ||
           FAIL_IN_INPUT(error, use->input);
}
