#include "src/job/copy/forms.h"

#include "src/cf/related.h"
#include "src/core/dtype.h"
#include "src/format/axes.h"
#include "src/job/copy/shapes.h"

#include <stdlib.h>
#include <string.h>

/* Starting a stage takes longer than rank 0 needs for a smaller array. */
#define LEAST_STAGE_BYTES (256 * KIB)

/* What the options have found to work on, over all arrays. */
struct uses {
    axis_mask chunk_sides;
    bool rounds;
};

static struct chunked_array array_of(const struct copy *copy, struct variable *variable,
                                     const struct form *form)
{
    struct chunked_array array = {form->layout.shape, MAX(form->layout.stored_item_bytes, 1),
                                  .name = {NULL}};
    if (form->is_stacked) {
        *array.name = *copy->cuts.series->axis_name;
        *array.role = copy->cuts.series->series->has_times ? ROLE_TIME : ROLE_NONE;
    }
    for (int d = 0; d < variable->layout.shape.ndim; d++) {
        struct variable *dimension = axis_dimension(variable, d);
        array.name[d + form->is_stacked] = axis_name(variable, d);
        array.role[d + form->is_stacked] =
            dimension ? role_of_variable(dimension, axis_name(variable, d)) : ROLE_NONE;
    }
    return array;
}

/* A new axis has one file in a chunk. */
static struct box with_new_axis(struct box box)
{
    memmove(box.size + 1, box.size, box.ndim++ * sizeof *box.size);
    *box.size = 1;
    return box;
}

/* An unlimited axis may keep a chunk that is longer than the array is so far. A shape by position
 * is not meant for the coordinates. */
static void choose_chunk(const struct copy *copy, const struct item *item,
                         struct variable *variable, struct form *form, struct uses *uses)
{
    const struct request_output *request = &copy->request.output;
    const struct layout *own = &variable->layout;
    const struct chunked_array array = array_of(copy, variable, form);
    struct layout *layout = &form->layout;
    const bool had_chunks = own->storage == STORAGE_CHUNKED,
               may_change =
                   !variable->is_bare && layout->shape.ndim > 0 && box_count(&layout->shape) > 0;
    const struct box usual = !had_chunks        ? chunking_of_rows(&array, USUAL_CHUNK_BYTES)
                             : form->is_stacked ? with_new_axis(own->chunk)
                                                : own->chunk;
    struct box chunk = usual;
    const bool asks =
        may_change && !(item->is_coordinate && request->chunks.kind == CHUNKS_BY_SHAPE);
    const axis_mask used =
        chunking_apply(asks ? &request->chunks : &(struct chunk_request){0}, &array, &chunk);
    layout->unlimited = own->unlimited << form->is_stacked |
                        (form->is_stacked && copy->cuts.series->series->has_times);
    for (int d = 0; d < chunk.ndim; d++)
        if (axis_in(layout->unlimited, d) && !used)
            chunk.size[d] = usual.size[d];
    uses->chunk_sides |= used;
    const bool compresses =
        may_change && compression_needs_chunks(&request->compression) && !own->has_pointers;
    layout->chunk = had_chunks || layout->unlimited || used || compresses ? chunk : (struct box){0};
    form->keeps_chunks =
        had_chunks && box_equal(&layout->chunk, form->is_stacked ? &usual : &own->chunk);
}

/* Only szip and n-bit are known to give back what libhdf5 has put through them. Pointers take no
 * checksum, and compressing them gains nothing. */
static bool choose_filters(const struct copy *copy, struct variable *variable, struct form *form,
                           bool *are_ours)
{
    const struct layout *own = &variable->layout;
    struct layout *layout = &form->layout;
    const bool may_change = layout->chunk.ndim > 0 && !variable->is_bare && !own->has_pointers;
    const struct compression compression =
        may_change ? copy->request.output.compression : (struct compression){0};
    struct filters filters;
    *are_ours = compression_filters(&compression, own->filter, own->filters,
                                    layout->stored_item_bytes, &filters);
    form->keeps_filters = !compression.is_given &&
                          (*are_ours ? filters.count == own->filters : !compression.adds_checksum);
    layout->filters = filters.count;
    memcpy(layout->filter, filters.filter, sizeof filters.filter);
    bool is_lossless = form->keeps_filters && form->keeps_type;
    for (const struct filter *filter = own->filter; filter < own->filter + own->filters; filter++)
        is_lossless &= filter->id <= FILTER_NBIT;
    return *are_ours || is_lossless;
}

/* Whether or not any variable names it as a coordinate. Flags are labels too. */
static bool is_position_or_label(struct variable *variable)
{
    struct variable *group = variable_group(variable);
    struct text_list axes = text_words(attribute_text(group, "axes"), " ,:");
    const enum role role = role_of_variable(variable, NULL);
    const bool is =
        holds_dates(variable) || role == ROLE_LATITUDE || role == ROLE_LONGITUDE ||
        text_list_has(&axes, basename(variable->path)) || attribute_exists(variable, "axis") ||
        attribute_exists(variable, "flag_values") || attribute_exists(variable, "flag_masks");
    text_list_free(&axes);
    variable_close(group);
    return is;
}

static bool choose_rounding(const struct copy *copy, const struct item *item,
                            struct variable *variable, struct form *form, struct error *error)
{
    const int bits = copy->request.output.kept_bits;
    const struct layout *layout = &form->layout;
    struct attribute_numbers before;
    if (bits == 0 || item->is_coordinate || item->is_term || is_position_or_label(variable) ||
        !layout->numeric || !layout->standard_type || !dtype_is_float(layout->type) ||
        bits > mantissa_bits(layout->type))
        return true;
    form->kept_bits = attribute_numbers(variable, "quantization_nsb", &before) && before.count == 1
                          ? (int)fminl(bits, fmaxl(*before.value, 1))
                          : bits;
    if (form->unpacks)
        return true;
    form->encoding = (struct encoding){.type = layout->type};
    const bool ok = conventions_read(variable, &form->encoding, error);
    form->valid = conventions_valid_range(variable, &form->encoding);
    /* HDF5's own fill value stays too, although it marks nothing. */
    if (layout->fill != 0 && form->encoding.markers < MAX_MARKERS &&
        !encoding_marks(&form->encoding, layout->fill))
        form->encoding.marker[form->encoding.markers++] = layout->fill;
    return ok;
}

static bool choose_way(const struct copy *copy, const struct item *item, struct variable *variable,
                       struct form *form, struct uses *uses, struct error *error)
{
    const struct layout *own = &variable->layout;
    struct layout *layout = &form->layout;
    bool are_ours;
    /* Its chunks would otherwise pass for never written. */
    if (own->storage == STORAGE_CHUNKED &&
        variable->file->format->chunks->count_written(variable) == UINT64_MAX)
        return FAIL(error, "the index of its chunks is damaged");
    choose_chunk(copy, item, variable, form, uses);
    const bool can_encode = choose_filters(copy, variable, form, &are_ours);
    if (!choose_rounding(copy, item, variable, form, error))
        return false;
    const bool is_same = form->way == BY_ELEMENTS && !form->is_cut && form->keeps_chunks &&
                         form->keeps_filters && form->kept_bits == 0 && !own->raw_edges &&
                         !own->has_pointers;
    const bool suits_stage =
        layout->numeric && layout->standard_type && are_ours && form->way != BY_COORDINATE;
    uses->rounds |= form->kept_bits > 0;
    form->lost =
        !*form->lost && (form->is_cut || form->kept_bits > 0) ? "actual_range" : form->lost;
    if (box_count(&layout->shape) == 0 || (variable->is_bare && !is_same) ||
        (own->is_unwritten && form->way == BY_ELEMENTS))
        form->way = BY_NOTHING;
    else if (suits_stage &&
             (form->kept_bits > 0 || layout_bytes(layout, &layout->shape) >= LEAST_STAGE_BYTES) &&
             !(is_same && access_is_sparse(variable)))
        form->way = BY_STAGE;
    else if (is_same)
        form->way = BY_CHUNKS;
    else if (!can_encode || (!are_ours && (form->way == BY_STAGE || form->kept_bits > 0)))
        return FAIL_USAGE(error, "cudist cannot apply one of its filters to new chunks; choose "
                                 "another with --compress, or none");
    if (form->way == BY_ELEMENTS && own->storage == STORAGE_CLASSIC) {
        const struct coordinate whole = coordinate_of_variable(variable_hold(variable));
        form->way = BY_COORDINATE;
        form->held = variable;
        form->coordinate = allocate(1, sizeof *form->coordinate);
        coordinate_copy_begin(form->coordinate, &whole, NULL, &form->view, &layout->shape, NULL,
                              error);
    }
    layout->swapped &= own->storage != STORAGE_CLASSIC;
    /* libhdf5 holds a chunk as it is stored and as it is read, and then the new one. */
    const uint64_t held =
        saturated_product(MAX(own->filters > 0 ? box_count(&own->chunk) : 0,
                              layout->chunk.ndim > 0 ? box_count(&layout->chunk) : 0),
                          3 * layout->stored_item_bytes);
    if (form->way == BY_ELEMENTS && held > MAX(copy->job->resources.context->memory, 64 * MIB))
        return FAIL(error, "one chunk does not fit in the memory budget; it needs --memory %s",
                    text_size(roundup(held, MIB)).text);
    return form->way == BY_NOTHING || form->way == BY_CHUNKS || layout->chunk.ndim == 0 ||
           chunking_check_size(&layout->chunk, MAX(layout->stored_item_bytes, 1), error);
}

/* netCDF-3 has no fill value but its marker. */
static void take_classic_fill(struct variable *variable, struct form *form)
{
    struct encoding encoding = {.type = variable->layout.type};
    struct error ignored;
    if (variable->layout.storage == STORAGE_CLASSIC && form->keeps_type && variable->layout.numeric)
        form->layout.fill =
            conventions_read(variable, &encoding, &ignored) && encoding_has_missing(&encoding)
                ? encoding_filler(&encoding)
                : dtype_default_fill(encoding.type);
}

static bool find_form(struct copy *copy, const struct item *item, struct form *form,
                      struct uses *uses, struct error *error)
{
    struct variable *variable = item_open(&copy->items, item, error);
    bool ok = team_agree(copy_team(copy),
                         variable && (dependencies_add(&copy->inputs, variable, error) ||
                                      FAIL_IN_ITEM(error, &copy->items, item)),
                         error) &&
              variable && shapes_find(copy, item, variable, form, error) &&
              team_agree(copy_team(copy),
                         choose_way(copy, item, variable, form, uses, error) ||
                             FAIL_IN_ITEM(error, &copy->items, item),
                         error);
    if (ok)
        take_classic_fill(variable, form);
    variable_close(variable);
    return ok;
}

static bool check_uses(const struct request_output *request, const struct uses *uses,
                       struct error *error)
{
    if (request->chunks.kind == CHUNKS_BY_SHAPE && !uses->chunk_sides)
        return FAIL_USAGE(error, "--chunks %s: no variable has so many axes",
                          box_describe(&request->chunks.sides).text);
    if (request->kept_bits > 0 && !uses->rounds)
        return FAIL_USAGE(error,
                          "--keep-bits %d: no variable but the coordinates holds floats with a "
                          "mantissa of so many bits",
                          request->kept_bits);
    return chunking_check_names(&request->chunks, uses->chunk_sides, error);
}

bool forms_find(struct copy *copy, struct error *error)
{
    struct uses uses = {0};
    bool ok = team_agree(copy_team(copy), shapes_check_slice(copy, error), error);
    copy->form = (struct form **)allocate(copy->items.count, sizeof(void *));
    for (size_t i = 0; ok && i < copy->items.count; i++)
        if (copy->items.item[i].kind == ITEM_ARRAY)
            ok = find_form(copy, &copy->items.item[i],
                           copy->form[i] = allocate(1, sizeof(struct form)), &uses, error);
    if (copy->inputs.count > 0)
        dependencies_drop_repeats(&copy->inputs);
    return ok && check_uses(&copy->request.output, &uses, error);
}

void forms_free(struct copy *copy)
{
    for (size_t i = 0; copy->form && i < copy->items.count; i++) {
        struct form *form = copy->form[i];
        if (form && form->coordinate) {
            coordinate_copy_free(form->coordinate);
            free(form->coordinate);
            variable_close(form->held);
        }
        free(form);
    }
    free((void *)copy->form);
}
