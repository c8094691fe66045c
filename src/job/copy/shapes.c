#include "src/job/copy/shapes.h"

#include "src/array/series.h"
#include "src/format/access.h"
#include "src/query/defining.h"

#include <inttypes.h>

static bool has_positions(const struct slice *slice)
{
    return slice_positions(slice) > 0;
}

bool shapes_check_slice(const struct copy *copy, struct error *error)
{
    const struct item *bare = NULL;
    size_t arrays = 0;
    for (const struct item *item = copy->items.item;
         has_positions(&copy->request.selection.slice) &&
         item < copy->items.item + copy->items.count;
         item++) {
        struct variable *variable =
            item->kind == ITEM_ARRAY ? item_open(&copy->items, item, error) : NULL;
        if (variable && variable->layout.shape.ndim > 0 && !cuts_along(&copy->cuts, variable, 0) &&
            lacks_dimensions(variable))
            bare = item;
        arrays += variable && variable->layout.shape.ndim > 0;
        variable_close(variable);
    }
    return !bare || arrays == 1 || copy->has_chosen ||
           FAIL_USAGE(error,
                      "%s:%s has no dimensions that would say how it goes with the other arrays; "
                      "name those to slice with --vars",
                      copy->items.file->path, bare->path);
}

static bool slice_by_position(const struct slice *slice, struct view *view, struct error *error)
{
    const int unmentioned = view->ndim - slice_positions(slice);
    int axis = 0;
    if (unmentioned < 0)
        return FAIL_USAGE(error, "--slice has %d axes, but it has %d", slice_positions(slice),
                          view->ndim);
    for (const struct slice_item *item = slice->item; item < slice->item + slice->items; item++) {
        if (item->kind == ITEM_ELLIPSIS)
            axis += unmentioned;
        else if (!*item->name && !slice_apply(item, &view->pick[axis++], error))
            return FAIL_WITHIN(error, "--slice");
    }
    return view_count(view) > 0 || FAIL(error, "--slice selects nothing of it");
}

/* `shape` is that of the variable once it is joined. A dimension without values only needs a
 * length. */
static bool cut_view(const struct copy *copy, struct variable *variable, const struct box *shape,
                     struct form *form, struct error *error)
{
    const struct slice *slice = &copy->request.selection.slice;
    bool follows = false;
    form->view = view_of_shape(shape);
    form->is_stacked = shape->ndim > variable->layout.shape.ndim;
    if (form->is_stacked && !copy->cuts.stack.guide)
        return FAIL(error, "it has one value in each file, while the others are joined along an "
                           "axis; leave it out with --exclude");
    for (int d = 0; d < shape->ndim; d++) {
        const struct cut *cut = d < form->is_stacked
                                    ? &copy->cuts.stack
                                    : cuts_along(&copy->cuts, variable, d - form->is_stacked);
        follows |= cut && cut->is_selected;
        if (cut && shape->size[d] != cut->length && !variable->is_bare &&
            (cut->is_selected || !lacks_dimensions(variable)))
            return FAIL(error,
                        "it has %" PRIu64 " elements along axis %d, where %s has %" PRIu64
                        "; leave it out with --exclude",
                        shape->size[d], d, cut->guide->path, cut->length);
        if (cut && (cut->is_selected || variable->is_bare))
            form->view.pick[d] = cut->pick;
    }
    if (!follows && has_positions(slice) && lacks_dimensions(variable) &&
        !slice_by_position(slice, &form->view, error))
        return false;
    form->layout.shape = *shape;
    for (int d = 0; d < shape->ndim; d++)
        form->layout.shape.size[d] = form->view.pick[d].count;
    const struct view own = view_of_shape(&variable->layout.shape);
    form->is_cut = !views_equal(&form->view, &own);
    return true;
}

/* The first cut along any of its axes that is joined, or with `moved` that moves longitudes. */
static const struct cut *find_cut(const struct copy *copy, struct variable *variable, bool moved)
{
    for (int d = 0; d < variable->layout.shape.ndim; d++) {
        const struct cut *cut = cuts_along(&copy->cuts, variable, d);
        if (cut && (moved ? cut->longitudes != NULL : cut->is_joined))
            return cut;
    }
    return NULL;
}

static bool is_shorter(const struct copy *copy, struct variable *variable)
{
    bool is = false;
    for (int d = 0; d < variable->layout.shape.ndim; d++) {
        const struct cut *cut = cuts_along(&copy->cuts, variable, d);
        is |= cut && variable->layout.shape.size[d] < cut->length;
    }
    return is;
}

/* The sources of a virtual dataset may have markers and packing that it does not state itself. */
static bool has_own_encoding(const struct input *input)
{
    struct encoding own = {.type = input->variable->layout.type};
    struct error ignored;
    if (!conventions_read(input->variable, &own, &ignored))
        return false;
    const struct valid_range valid = conventions_valid_range(input->variable, &own);
    return encodings_mark_alike(&own, &input->encoding) &&
           conventions_pack_alike(&own, &input->encoding) &&
           (valid.of_flags || isfinite(input->saturation) ||
            (valid.lowest == input->valid.lowest && valid.highest == input->valid.highest));
}

/* Its files may differ in type, markers or packing, or it may have gaps that nothing marks. It is
 * then unpacked, and marked as any result is. */
static void take_encoding(const struct query *query, const struct variable *variable,
                          struct form *form)
{
    const struct input *input = query->scope.input;
    form->unpacks = input->converts || input->packing_varies || input->range_varies ||
                    input->marker_is_ours || !variable->layout.standard_type ||
                    (input_is_virtual(input) && !has_own_encoding(input));
    if (!form->unpacks)
        return;
    const struct box shape = form->layout.shape;
    form->encoding = query->format.variable->encoding;
    form->layout = layout_of_numbers(form->encoding.type, &shape);
    form->layout.fill = encoding_filler(&form->encoding);
    form->keeps_type = false;
    form->lost = STORAGE_ATTRIBUTES;
}

/* A variable that has times of its own must come out in the order of its dimension. */
static bool is_joined_like_others(const struct copy *copy, struct variable *variable,
                                  const struct input *input, struct error *error)
{
    if (!copy->cuts.series || !input->series || input->series->members == 1)
        return true;
    const int axis = input->parts.axis;
    const struct cut *cut =
        input->series->stacked ? &copy->cuts.stack : cuts_along(&copy->cuts, variable, axis);
    const bool has_dimension = input->series->stacked || axis_name(variable, axis);
    const struct input *guide = cut && cut->guide && cut->is_joined ? cut->guide : NULL;
    return !has_dimension ||
           (guide && (input->series->has_gaps || guide->series->has_gaps ||
                      series_run_alike(input, guide))) ||
           FAIL(error,
                "its files do not join in the way that those of %s do; leave it out with --exclude",
                (guide ? guide : copy->cuts.series)->path);
}

/* Collective. For numbers that lie in several datasets, or are not all there. */
static bool open_as_input(struct copy *copy, const struct item *item, struct variable *variable,
                          struct form *form, struct error *error)
{
    const struct context *context = copy->job->resources.context;
    struct request request = request_for_variable(&copy->request, item->path);
    struct query query = {0};
    request.stage.guide = copy->cuts.series;
    request.output = (struct request_output){.path = "values"};
    form->way = BY_STAGE;
    form->is_input = true;
    form->is_raw = false;
    bool ok = query_open(&query, &request,
                         &(struct query_resources){context->team, &copy->job->resources.files,
                                                   context->memory, context->device_memory},
                         error) &&
              team_agree(context->team,
                         (cut_view(copy, variable, &query.scope.input->shape, form, error) &&
                          is_joined_like_others(copy, variable, query.scope.input, error)) ||
                             FAIL_IN_ITEM(error, &copy->items, item),
                         error);
    if (ok) {
        const struct input *input = query.scope.input;
        take_encoding(&query, variable, form);
        form->decoded_chunk = input->needs.decodes ? input->needs.unit : (struct box){0};
        ok = team_agree(context->team,
                        !input_depends_on(input, copy->job->resources.output.name.file) ||
                            FAIL(error, ALSO_AN_INPUT, copy->job->resources.output.name.file),
                        error);
    }
    query_close(&query);
    return ok;
}

static bool open_as_coordinate(const struct copy *copy, const struct item *item,
                               struct variable *variable, const struct input *guide,
                               struct form *form, struct error *error)
{
    struct coordinate own = coordinate_of_variable(variable), parent;
    const bool has_parent =
        guide && item->parent && coordinate_named(&parent, guide, item->parent, NULL);
    const struct cut *first =
        variable->layout.shape.ndim > 0 ? cuts_along(&copy->cuts, variable, 0) : NULL;
    if (guide && !coordinate_named(&own, guide, item->path, has_parent ? &parent : NULL))
        return FAIL(error, "it lies in another file than %s, so it cannot be cut with that",
                    guide->path);
    if (!cut_view(copy, variable, &own.shape, form, error))
        return false;
    form->way = BY_COORDINATE;
    form->coordinate = allocate(1, sizeof *form->coordinate);
    if (!coordinate_copy_begin(form->coordinate, &own, has_parent ? &parent : NULL, &form->view,
                               &form->layout.shape, first ? first->longitudes : NULL, error))
        return false;
    form->lost = form->coordinate->lost;
    /* A coordinate is read in the host's form, and so is written in that. */
    form->keeps_type = !coordinate_copy_converts(form->coordinate) && !form->layout.swapped &&
                       (form->layout.standard_type || form->layout.is_text);
    if (!form->keeps_type)
        form->layout = form->coordinate->layout;
    return true;
}

static bool is_time_of_stack(const struct copy *copy, const struct item *item)
{
    const struct input *series = copy->cuts.series;
    return series && series->series->stacked && series->series->has_times &&
           (texts_equal(item->path, series->times.path) ||
            texts_equal(item->path, series->times.bounds_path));
}

static bool find_alone(const struct copy *copy, const struct item *item, struct variable *variable,
                       struct form *form, struct error *error)
{
    const struct layout *layout = &variable->layout;
    const struct cut *joined = find_cut(copy, variable, false),
                     *moved = find_cut(copy, variable, true);
    if (!variable->is_bare && (layout->numeric || layout->is_text) &&
        (joined || is_time_of_stack(copy, item) || (moved && item->is_coordinate)))
        return open_as_coordinate(copy, item, variable,
                                  joined  ? joined->guide
                                  : moved ? moved->guide
                                          : copy->cuts.series,
                                  form, error);
    if (joined && !variable->is_bare)
        return FAIL(
            error,
            "its type is %s, and only numbers and text can be joined; leave it out with --exclude",
            layout->type_name);
    if (layout->storage == STORAGE_VIRTUAL)
        return FAIL(error,
                    "it is a virtual dataset of the type %s, and cudist follows only those of "
                    "numbers; leave it out with --exclude",
                    layout->type_name);
    return cut_view(copy, variable, &layout->shape, form, error);
}

bool shapes_find(struct copy *copy, const struct item *item, struct variable *variable,
                 struct form *form, struct error *error)
{
    const struct layout *layout = &variable->layout;
    const struct series *series = copy->cuts.series ? copy->cuts.series->series : NULL;
    /* A scalar that differs among stacked files gets the new axis too. */
    const bool is_data = layout->numeric && !variable->is_bare && !is_time_of_stack(copy, item) &&
                         (!item->is_coordinate || !series ||
                          (series->stacked && text_list_has(&series->varying, item->path)));
    const bool may_be_encoded = copy_is_cut(copy) || copy->request.output.compression.is_given ||
                                copy->request.output.compression.adds_checksum ||
                                copy->request.output.chunks.kind != CHUNKS_AS_USUAL ||
                                copy->request.output.kept_bits > 0;
    *form = (struct form){BY_ELEMENTS,
                          .is_raw = true,
                          .layout = *layout,
                          .keeps_type = true,
                          .valid = valid_range_of_all(),
                          .lost = "",
                          .decoded_chunk = layout->filters > 0 ? layout->chunk : (struct box){0}};
    if (is_data &&
        (copy->cuts.series || layout->storage == STORAGE_VIRTUAL || is_shorter(copy, variable) ||
         (may_be_encoded && layout->storage == STORAGE_CHUNKED && access_meets_holes(variable))))
        return open_as_input(copy, item, variable, form, error);
    return team_agree(copy_team(copy),
                      find_alone(copy, item, variable, form, error) ||
                          FAIL_IN_ITEM(error, &copy->items, item),
                      error);
}
