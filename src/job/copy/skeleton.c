#include "src/job/copy/skeleton.h"

#include "src/format/axes.h"
#include "src/format/io.h"

#include <stdlib.h>

static bool is_stacked(const struct copy *copy)
{
    return copy->cuts.series && copy->cuts.series->series->stacked;
}

/* Attributes that tell where and when the input lies, and so are wrong once it is cut. */
#define SPAN_IN_TIME "time_coverage_start time_coverage_end time_coverage_duration"
#define SPAN_IN_SPACE                                                                              \
    "GeoTransform geospatial_bounds geospatial_lat_min geospatial_lat_max geospatial_lon_min "     \
    "geospatial_lon_max geospatial_vertical_min geospatial_vertical_max"

/* The caller frees them. */
static char *outdated_attributes(const struct copy *copy)
{
    bool in_time = copy->cuts.series, in_space = false;
    for (const struct map_entry *entry = copy->cuts.by_dimension.first; entry;
         entry = entry->next) {
        const struct cut *cut = entry->value;
        const bool changes = cut->is_selected || cut->is_joined;
        in_time |= changes && cut->is_of_time;
        in_space |= changes && !cut->is_of_time;
    }
    return text_format("%s %s", in_time ? SPAN_IN_TIME : "", in_space ? SPAN_IN_SPACE : "");
}

/* Otherwise HDF5's attributes for dimensions are copied like any other. */
static bool attaches_dimensions(const struct copy *copy, const struct variable *variable)
{
    return !copy->items.is_whole || is_stacked(copy) || variable->layout.storage == STORAGE_CLASSIC;
}

/* netCDF's numbers for the dimensions must have no gaps. */
static bool keeps_numbers(const struct copy *copy)
{
    return copy->items.has_all_dimensions && !is_stacked(copy);
}

static bool create_array(struct replica *replica, const struct item *item,
                         struct variable *variable, const struct form *form, struct error *error)
{
    const struct layout *layout = &form->layout;
    const struct replica_terms terms = {form->keeps_type, form->keeps_filters,
                                        form->way == BY_STAGE && layout->chunk.ndim == 0};
    if (layout->chunk.ndim > 0 && form->way != BY_NOTHING)
        new_file_expect_metadata(
            replica->file,
            new_file_index_bytes(layout->shape.ndim,
                                 form->way == BY_CHUNKS
                                     ? variable->file->format->chunks->count_written(variable)
                                     : grid_over(&layout->shape, &layout->chunk).count));
    return replica_add_array(replica, item->path, variable, layout, terms, error) != NULL;
}

static bool create(const struct copy *copy, struct replica *replica, size_t number,
                   struct error *error)
{
    const struct item *item = &copy->items.item[number];
    if (item->kind == ITEM_DANGLING_LINK) {
        text_list_add(&copy->job->warnings,
                      "%s is a link to %s, which cannot be opened; the copy has the same link",
                      item->path, item->target);
        return replica_copy_external_link(replica, copy->items.file, item->path, error);
    }
    if (item->target)
        return replica_add_link(replica, item->path, item->target, item->kind == ITEM_HARD_LINK,
                                error);
    struct variable *variable = item_open(&copy->items, item, error);
    const bool ok =
        variable &&
        (item->kind == ITEM_ARRAY ? create_array(replica, item, variable, copy->form[number], error)
                                  : replica_add_object(replica, item->path, variable, error));
    variable_close(variable);
    return ok;
}

/* The files' one time each has become a coordinate, and so has a scalar of the new axis's name.
 * Null after a failure. */
static struct new_variable *create_stack_dimension(const struct copy *copy, struct new_file *file,
                                                   struct error *error)
{
    const struct input *series = copy->cuts.series;
    char *path = path_within("/", *series->axis_name ? *series->axis_name : "file");
    struct new_variable *dimension =
        new_file_variable(file, series->series->has_times ? series->times.path : path);
    const bool is_bare = !dimension || dimension->shape.ndim != 1;
    if (is_bare) {
        const struct layout layout =
            layout_of_numbers(DTYPE_FLOAT32, &(struct box){1, {0}, {copy->cuts.stack.pick.count}});
        dimension = new_variable_create(file, path, &layout, false, error);
    }
    free(path);
    return dimension && new_variable_make_dimension(dimension, is_bare, error) ? dimension : NULL;
}

/* netCDF cannot open a variable that has dimensions for only some of its axes. */
static void attach_dimensions(struct replica *replica, struct variable *variable,
                              struct new_variable *stack, struct new_variable *made)
{
    const int first = made->shape.ndim - variable->layout.shape.ndim;
    if (first > 0 && made != stack && !lacks_dimensions(variable))
        new_variable_attach(made, 0, stack);
    for (int d = 0; !variable->is_dimension && d < variable->layout.shape.ndim; d++) {
        const struct variable *dimension = axis_dimension(variable, d);
        const char *path = dimension && dimension->is_dimension
                               ? map_get(&replica->paths, variable_identity(dimension).text)
                               : NULL;
        if (path)
            new_variable_attach(made, first + d, new_file_variable(replica->file, path));
    }
}

static bool describe_array(const struct copy *copy, struct replica *replica,
                           struct variable *variable, const struct form *form,
                           struct new_variable *stack, struct new_variable *made,
                           const char *outdated, struct error *error)
{
    const bool attaches = attaches_dimensions(copy, variable),
               is_classic = variable->layout.storage == STORAGE_CLASSIC;
    char *lost = text_format("%s %s %s %s %s", outdated, form->lost,
                             attaches ? "DIMENSION_LIST REFERENCE_LIST" : "",
                             keeps_numbers(copy) ? "" : "_Netcdf4Dimid _Netcdf4Coordinates",
                             form->is_stacked ? "DIMENSION_LABELS" : "");
    const bool ok =
        (!form->unpacks || !encoding_has_missing(&form->encoding) ||
         new_attribute_number(made, "_FillValue", form->encoding.type,
                              encoding_filler(&form->encoding), error)) &&
        replica_copy_attributes(replica, variable, made, lost, error) &&
        (!variable->is_dimension || !(is_classic || (variable->is_bare && form->is_cut)) ||
         new_variable_make_dimension(made, variable->is_bare, error)) &&
        (!variable->is_dimension || !is_classic || !keeps_numbers(copy) ||
         new_attribute_number(made, "_Netcdf4Dimid", DTYPE_INT32, variable->dimension_number,
                              error)) &&
        (form->kept_bits == 0 || annotate_rounding(made, form->kept_bits, error));
    free(lost);
    if (attaches)
        attach_dimensions(replica, variable, stack, made);
    return ok;
}

/* A copy that has every value of its input says nothing of itself, and so equals that for any tool.
 */
static bool describe(const struct copy *copy, struct replica *replica, size_t number,
                     struct new_variable *stack, struct error *error)
{
    const struct item *item = &copy->items.item[number];
    const bool tells_history =
        number == 0 && (copy_is_cut(copy) || copy->has_chosen || copy->items.has_excluded ||
                        copy->request.output.kept_bits > 0);
    if (item->target)
        return true;
    struct variable *variable = item_open(&copy->items, item, error);
    struct new_variable *made = new_file_group(replica->file, item->path);
    char *outdated = outdated_attributes(copy),
         *lost = text_format("%s %s", outdated, tells_history ? HISTORY_ATTRIBUTES : "");
    const bool ok =
        variable &&
        ((item->kind == ITEM_ARRAY
              ? describe_array(copy, replica, variable, copy->form[number], stack, made, lost,
                               error)
              : replica_copy_attributes(replica, variable, made, lost, error) &&
                    (!tells_history ||
                     annotate_history(made, variable, copy->request.command_line, error))) ||
         FAIL_IN_ITEM(error, &copy->items, item));
    free(lost);
    free(outdated);
    variable_close(variable);
    return ok;
}

static bool copy_user_block(const struct file *from, uint64_t bytes, const struct output *output,
                            struct error *error)
{
    char block[512];
    bool ok = true;
    for (uint64_t at = 0; ok && at < bytes; at += sizeof block)
        ok = io_read(from->descriptor, block, sizeof block, at, error) &&
             output_write(output, block, sizeof block, at, error);
    return ok;
}

bool skeleton_write(const struct copy *copy, struct replica *replica, struct error *error)
{
    enum { FOR_LISTS_OF_USERS = 256 };
    struct output *output = &copy->job->resources.output;
    const uint64_t user_block = replica_user_block(file_keep(copy->items.file, "/"));
    struct new_variable *stack = NULL;
    if (!output_create_empty(output, user_block, error) ||
        !copy_user_block(copy->items.file, user_block, output, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < copy->items.count; i++)
        ok = create(copy, replica, i, error) && new_file_settle(replica->file, error);
    ok = ok && (!is_stacked(copy) || (stack = create_stack_dimension(copy, replica->file, error)));
    for (size_t i = 0; ok && i < copy->items.count; i++)
        ok = describe(copy, replica, i, stack, error) && new_file_settle(replica->file, error);
    new_file_expect_metadata(replica->file,
                             attaches_dimensions(copy, file_keep(copy->items.file, "/"))
                                 ? FOR_LISTS_OF_USERS * copy->items.count
                                 : 0);
    return ok;
}
