#include "src/array/opening.h"

#include "src/array/catalog.h"
#include "src/array/reconcile.h"
#include "src/array/series.h"
#include "src/cf/nexus.h"
#include "src/cf/related.h"

#include <stdlib.h>

static bool open_first(struct input *input, const struct input_request *request,
                       struct error *error)
{
    const char *path = *input->members.files.text, *typed = *input->members.datasets.text;
    struct file *file = file_open(request->open_files, path, error);
    struct variable *variable = input->variable = file ? catalog_open(file, typed, error) : NULL;
    if (!variable && input->members.files.count > 1)
        members_hint_at_skipping(path, typed, error);
    if (variable) {
        input->path = text_format(
            "%.*s", variable->field ? (int)(strlen(typed) - strlen(variable->field) - 1) : -1,
            typed);
        input->field = text_copy(variable->field);
        /* A link may lead out of the file that says what the dataset is, so this goes by the path.
         */
        input->is_nexus = !input->options->raw && nexus_has_entry(file, input->path);
        input->saturation = input->is_nexus ? nexus_saturation(file, input->path) : INFINITY;
        input->terms = (struct read_terms){variable->layout.type, input->options->library_only,
                                           request->budget};
    }
    file_close(file);
    if (!variable)
        return false;
    if (!variable_check(variable, error) ||
        (input_is_virtual(input) && !parts_list(&input->parts, variable, input->terms.type, error)))
        return FAIL_WITHIN(error, "%s:%s", path, typed);
    struct box shape = variable->layout.shape;
    if (!input->options->raw)
        conventions_shape(variable, &shape);
    /* What the file stores is then no part of the array. */
    if (!box_equal(&shape, &variable->layout.shape))
        variable->layout = layout_of_numbers(variable->layout.type, &shape);
    input->shape = variable->layout.shape;
    for (int d = 0; d < input->shape.ndim; d++)
        input->axis_name[d] = text_copy(axis_name(variable, d));
    return true;
}

static bool find_default(struct input *input, const struct input_request *request,
                         struct error *error)
{
    struct file *file = file_open(request->open_files, *request->files->paths.text, error);
    const bool ok = file && catalog_default(file, &input->name.dataset, error);
    file_close(file);
    return ok;
}

bool input_open(struct input *input, const struct team *team, const struct input_request *request,
                struct error *error)
{
    const struct text_list *files = &request->files->paths;
    input->name =
        (struct operand){text_copy(request->files->name.file), text_copy(request->dataset)};
    input->options = request->options;
    input->by_name = request->by_name;
    input->met_unwritten = allocate(1, sizeof *input->met_unwritten);
    if (!team_agree(team, request->dataset || find_default(input, request, error), error))
        return false;
    const bool is_pattern = operand_is_pattern(input->name.dataset);
    const int rank = team_first_different(team, &is_pattern, sizeof is_pattern);
    return (rank == 0 ||
            FAIL(error, "%s is not the same file on rank 0 and rank %d", *files->text, rank)) &&
           members_find(&input->members, team, files, input->name.dataset,
                        input->options->skip_absent, error) &&
           team_agree(team, open_first(input, request, error), error);
}

/* Packed elements that are read raw are not in the units of their values. The bounds of times have
 * the units of those. */
static const char *units_of(const struct input *input)
{
    struct variable *variable = input->variable;
    if (input->options->raw &&
        (attribute_exists(variable, "scale_factor") || attribute_exists(variable, "add_offset")))
        return NULL;
    return units_of_coordinate(
        attribute_exists(variable, "units") ? variable : related_times_of_bounds(variable));
}

bool input_join(struct input *input, const struct input *guide, const struct team *team,
                struct error *error)
{
    const bool ok = series_open(input, guide, team, error);
    input->units = ok ? units_of(input) : NULL;
    return ok;
}

static bool survey(struct input *input, struct error *error)
{
    const bool raw = input->options->raw;
    struct survey found = {input->terms, raw, &input->dependencies, {0}, false};
    struct traits own;
    if (!dependencies_add(&input->dependencies, input->variable, error) ||
        !parts_look_at(input->variable,
                       input->series ? &input->variable->layout.shape : &input->region,
                       &input->terms, raw, &own, error))
        return false;
    input->encoding = own.encoding;
    input->valid = own.valid;
    input->valid.highest = fminl(own.valid.highest, input->saturation);
    if (!input->series && !input_is_virtual(input)) {
        found.needs = own.needs;
        found.has_holes = own.has_holes;
    } else if (!parts_survey(&input->parts, &input->region, &found, &own.encoding, error)) {
        return false;
    }
    if (input_is_virtual(input))
        input->unmapped = parts_unmapped(&input->parts, &input->region);
    dependencies_drop_repeats(&input->dependencies);
    input->needs = found.needs;
    return reconcile_encodings(input, found.has_holes && !raw, error);
}

bool input_survey(struct input *input, const struct box *region, struct error *error)
{
    input->region = *region;
    return survey(input, error) || FAIL_IN_INPUT(error, input);
}

void input_prepare(struct input *input, size_t index_limit)
{
    if (input->series || input_is_virtual(input)) {
        input->cache = allocate(1, sizeof *input->cache);
        *input->cache = (struct part_cache){input->terms, index_limit / OPEN_SOURCES,
                                            .lock = PTHREAD_MUTEX_INITIALIZER};
        input->needs.shared_bytes += input->needs.decoder.bytes[0] > 0 ? index_limit : 0;
    } else {
        access_open(&input->access, input->variable, &input->terms, &input->region, index_limit);
        input->needs.shared_bytes += access_index_bytes(&input->access);
    }
}

void input_close(struct input *input)
{
    if (input->cache)
        part_cache_close(input->cache);
    free(input->cache);
    parts_free(&input->parts);
    series_free(input->series);
    times_free(&input->times);
    access_close(&input->access);
    variable_close(input->variable);
    dependencies_free(&input->dependencies);
    operand_free(&input->name);
    for (int d = 0; d < MAX_NDIM; d++)
        free(input->axis_name[d]);
    members_free(&input->members);
    free(input->met_unwritten);
    free(input->field);
    free(input->path);
}
