#include "src/array/headers.h"

#include "src/array/axis.h"
#include "src/array/likeness.h"
#include "src/cf/decoding.h"
#include "src/cf/nexus.h"
#include "src/cf/related.h"
#include "src/cf/time_variable.h"
#include "src/format/file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* A coordinate of the first file that every other must have too. */
struct reference {
    struct coordinate variable;
    int axis; /* of the dataset, or NO_AXIS for one that is found by its name */
    const char *name;
    enum role role;
};

struct inspection {
    const struct input *input;
    const char *first_file;
    int joined;                /* the dataset's axis for that, or NO_AXIS */
    const struct times *times; /* the first file's, or null */
    const char
        *dimensions[MAX_NDIM]; /* the dataset's, unless a coordinate tells each from the others */
    struct reference *reference;
    size_t references;
};

static void add_reference(struct inspection *inspection, const struct coordinate *variable,
                          int axis)
{
    const char *name = basename(variable->variable->path);
    inspection->reference = array_with_room(inspection->reference, inspection->references,
                                            sizeof *inspection->reference);
    inspection->reference[inspection->references++] =
        (struct reference){*variable, axis, name, role_of_variable(variable->variable, name)};
}

/* True if it lies along the dataset's axes, and along none that may differ from file to file. Of
 * scalars only a level counts, and only where the files continue one another. */
static bool is_part_of_grid(const struct inspection *inspection, const struct coordinate *variable)
{
    const struct input *input = inspection->input;
    bool is = variable->shape.ndim > 0
                  ? box_count(&variable->shape) > 0
                  : !input->options->stack && !input->options->by_position &&
                        role_of_variable(variable->variable, NULL) == ROLE_VERTICAL;
    for (int d = 0; is && d < variable->shape.ndim; d++) {
        const int own = variable->axis[d] - input_new_axes(input);
        is = variable->axis[d] != NO_AXIS && own != inspection->joined &&
             !(inspection->times && own == inspection->times->axis) &&
             !input_axis_is_by_position(input, variable->axis[d],
                                        holds_dates(variable->variable) ? ROLE_TIME : ROLE_NONE);
    }
    return is;
}

static void begin_inspection(struct inspection *inspection)
{
    const struct input *input = inspection->input;
    const int new_axes = input_new_axes(input);
    struct variable *id = input->variable;
    struct coordinate variable;
    inspection->joined = new_axes ? NO_AXIS : input->parts.axis;

    for (int d = 0; d < input->variable->layout.shape.ndim; d++) {
        const char *name = input->axis_name[d + new_axes];
        if (d == inspection->joined || (inspection->times && d == inspection->times->axis))
            continue;
        const bool has = coordinate_of_axis(&variable, input, d + new_axes);
        const enum role role = has ? role_of_variable(variable.variable, name) : role_of_name(name);
        inspection->dimensions[d] = has ? NULL : name;
        if (has && !input_axis_is_by_position(input, d + new_axes, role))
            add_reference(inspection, &variable,
                          variable.variable == axis_dimension(id, d) ? d : NO_AXIS);
    }
    struct text_list names = text_words(attribute_text(id, "coordinates"), " ");
    for (size_t i = 0; i < names.count; i++)
        if (coordinate_named(&variable, input, names.text[i], NULL) &&
            variable.variable->layout.numeric && !variable.variable->is_dimension &&
            is_part_of_grid(inspection, &variable))
            add_reference(inspection, &variable, NO_AXIS);
    text_list_free(&names);
}

/* For two scalar coordinates. The caller frees the text. */
static char *levels_differ(const struct coordinate *a, const struct coordinate *b)
{
    struct axis_values level[2] = {0};
    struct error ignored;
    bool ok = box_count(&b->shape) == 1;
    for (int i = 0; ok && i < 2; i++) {
        const struct coordinate *variable = i ? b : a;
        level[i] =
            (struct axis_values){AXIS_NUMBERS,
                                 ROLE_VERTICAL,
                                 1,
                                 allocate(1, sizeof(long double)),
                                 coordinate_value_type(variable),
                                 .units = text_copy(attribute_text(variable->variable, "units"))};
        ok = coordinate_numbers(variable, &variable->shape, level[i].number, &ignored);
    }
    char *text = ok ? axis_values_differ(&level[0], &level[1], 0) : NULL;
    axis_values_free(&level[0]);
    axis_values_free(&level[1]);
    return text;
}

/* A coordinate of several axes may be as large as a frame, so only the lines through its middle are
 * compared. */
static bool check_coordinate(const struct inspection *inspection, const struct reference *reference,
                             struct variable *dataset, struct error *error)
{
    const struct box shape =
        decoded_shape(reference->variable.variable, &reference->variable.shape);
    char *doubt = NULL;
    struct variable *id = reference->axis == NO_AXIS ? related_variable(dataset, reference->name)
                                                     : axis_dimension(dataset, reference->axis);
    const bool has = id && !id->is_bare;
    const struct coordinate own = has ? coordinate_of_variable(id) : reference->variable;
    if (has && shape.ndim == 0)
        doubt = levels_differ(&reference->variable, &own);
    for (int along = 0; has && !doubt && along < shape.ndim; along++) {
        struct view line = view_of_shape(&shape);
        for (int d = 0; d < shape.ndim; d++) {
            line.axis[d] = d == along ? 0 : NO_AXIS;
            line.pick[d] = d == along ? line.pick[d] : pick_range(shape.size[d] / 2, 1);
        }
        const struct axis_line first = {NULL, &reference->variable, line, reference->role},
                               second = {NULL, &own, line, reference->role};
        doubt = axis_line_is_whole(&first) && axis_line_is_whole(&second)
                    ? axis_lines_differ(&first, &second)
                    : NULL;
    }
    if (doubt)
        error_set(
            error, STATUS_FAILED,
            "its grid is not that of the first file, %s: for %s, %s; leave it out, name the axis "
            "that the files divide with --join, or take them as they lie with --by-position",
            inspection->first_file, reference->name, doubt);
    free(doubt);
    return !doubt;
}

/* Where no coordinate would show it, a file may have the same dimensions in another order. */
static bool check_dimensions(const struct inspection *inspection, struct variable *dataset,
                             struct error *error)
{
    const struct box *shape = &dataset->layout.shape;
    bool ok = true;
    for (int d = 0; ok && d < shape->ndim; d++) {
        for (int other = 0; ok && inspection->dimensions[d] && other < shape->ndim; other++) {
            if (other == d || shape->size[other] != shape->size[d] || shape->size[d] == 1 ||
                texts_equal(inspection->dimensions[d], inspection->dimensions[other]))
                continue;
            const char *name = axis_name(dataset, other);
            ok = !texts_equal(name, inspection->dimensions[d]) ||
                 FAIL(error, "its dimension %s is axis %d, but axis %d in %s", name, other, d,
                      inspection->first_file);
        }
    }
    return ok;
}

static bool check_shape(const struct inspection *inspection, const struct box *shape,
                        struct error *error)
{
    const struct box *first = &inspection->input->variable->layout.shape;
    bool equal = shape->ndim == first->ndim;
    for (int d = 0; equal && d < shape->ndim; d++)
        equal = d == inspection->joined || (inspection->times && d == inspection->times->axis) ||
                shape->size[d] == first->size[d];
    return equal ||
           FAIL(error,
                "its shape %s does not %s %s in %s; leave it out, or name the axis that the files "
                "divide with --join",
                box_describe(shape).text, inspection->joined == NO_AXIS ? "stack with" : "continue",
                box_describe(first).text, inspection->first_file);
}

static bool check_calendar(const struct inspection *inspection, struct variable *dataset,
                           struct error *error)
{
    const char *name[2] = {calendar_of(dataset), calendar_of(inspection->input->variable)};
    enum calendar calendar[2];
    const bool ok =
        texts_equal(name[0], name[1]) ||
        (calendar_parse(name[0], &calendar[0]) && calendar_parse(name[1], &calendar[1]) &&
         calendars_agree(calendar[0], calendar[1])) ||
        FAIL(error, "its calendar is not that in %s", inspection->first_file);

    return ok;
}

/* Files are held against the first, so what that lacks could not be checked in the others. */
static bool check_for_more(const struct inspection *inspection, struct variable *dataset,
                           struct error *error)
{
    const struct input *input = inspection->input;
    bool ok = true;
    for (int d = 0; ok && d < dataset->layout.shape.ndim && !input->options->by_position; d++) {
        const bool is_joined =
            d == inspection->joined && !inspection->times && !input->options->join;
        struct variable *scale =
            is_joined || inspection->dimensions[d] ? axis_dimension(dataset, d) : NULL;
        ok = !scale || scale->is_bare || (is_joined && !holds_dates(scale)) ||
             FAIL(error,
                  "it has %s along axis %d, but %s has none; leave one out, or take the files as "
                  "they lie with --by-position",
                  is_joined ? "dates" : "a coordinate", d, inspection->first_file);
    }
    return ok;
}

static int count_reductions(struct variable *dataset, const struct times *times)
{
    const char *methods = attribute_text(dataset, "cell_methods");
    char *word = text_format("%s:", basename(times->path));
    int count = 0;
    for (const char *at = methods; at && (at = strstr(at, word)); at++)
        count++;
    free(word);

    return count;
}

static bool read_times(const struct inspection *inspection, struct variable *dataset,
                       struct header *header, struct error *error)
{
    const struct times *first = inspection->times;
    struct times *times = &header->times;
    if (!time_variable_find_like(dataset, first, times))
        return FAIL(error, "it lacks the times that %s has in %s", inspection->first_file,
                    first->path);
    if (!time_variable_read(dataset, times, error))
        return false;
    const uint64_t length = first->axis == NO_AXIS ? 1 : dataset->layout.shape.size[first->axis];
    if (first->axis == NO_AXIS && times->count != 1)
        return FAIL(error, "it has no axis for the %" PRIu64 " times in %s", times->count,
                    times->path);
    if (inspection->input->options->raw || first->axis != inspection->joined)
        times->count = MIN(times->count, length);
    if (first->axis == inspection->joined)
        header->length = times->count;
    header->reductions = count_reductions(dataset, times);
    return times->count >= length ||
           FAIL(error, "it is longer than its time coordinate %s", times->path);
}

static bool inspect_dataset(const struct inspection *inspection, struct variable *dataset,
                            struct header *header, struct error *error)
{
    const struct input *input = inspection->input;
    struct member *member = &header->member;
    struct layout *layout = &dataset->layout;
    struct read_terms terms = input->terms;
    struct parts nested = {0};
    terms.type = layout->type;
    member->needs_own_look =
        layout->storage == STORAGE_VIRTUAL || layout->storage == STORAGE_EXTERNAL;
    bool ok = layout->storage != STORAGE_VIRTUAL || parts_list(&nested, dataset, terms.type, error);
    parts_free(&nested);
    member->shape = layout->shape;
    header->units = text_copy(attribute_text(dataset, "units"));
    header->length = inspection->joined == NO_AXIS ? 1 : layout->shape.size[inspection->joined];
    ok =
        ok && check_shape(inspection, &layout->shape, error) &&
        check_dimensions(inspection, dataset, error) &&
        check_for_more(inspection, dataset, error) &&
        (!holds_dates(dataset) || check_calendar(inspection, dataset, error)) &&
        parts_look_at(dataset, &layout->shape, &terms, input->options->raw, &member->traits, error);
    for (size_t i = 0; ok && i < inspection->references; i++)
        ok = check_coordinate(inspection, &inspection->reference[i], dataset, error);
    header->varying_scalars = likeness_varying_scalars(dataset, input->variable);
    return ok &&
           (input->options->raw || input->options->stack ||
            likeness_check(dataset, input->variable, inspection->first_file,
                           !input->options->by_position, error)) &&
           (!inspection->times || read_times(inspection, dataset, header, error));
}

static long double saturation_of(const struct mapping *mapping)
{
    struct error ignored;
    struct file *file = file_open(NULL, mapping->file, &ignored);
    const long double value = file ? nexus_saturation(file, mapping->dataset) : INFINITY;
    file_close(file);
    return value;
}

/* A dataset that a link leads to is in another file than the one named. */
static bool inspect(const struct inspection *inspection, size_t number, struct header *header,
                    struct error *error)
{
    const struct input *input = inspection->input;
    const struct mapping mapping = input_mapping(input, number, &header->member);
    struct variable *dataset = mapping_open(&mapping, error);
    const bool ok = dataset && (inspect_dataset(inspection, dataset, header, error) ||
                                FAIL_IN_SOURCE(error, &mapping));
    header->member.needs_own_look |= dataset && dataset->links.count > 0;
    header->member.saturation = input->is_nexus ? saturation_of(&mapping) : INFINITY;
    if (!ok)
        members_hint_at_skipping(mapping.file, mapping.dataset, error);
    variable_close(dataset);
    free(mapping.file);
    free(mapping.dataset);
    return ok;
}

/* A header travels as itself, then its texts, then its times. */
enum { TEXTS = 5 };

static void texts_of(struct header *header, char **text[TEXTS])
{
    text[0] = &header->units;
    text[1] = &header->times.units;
    text[2] = &header->times.calendar;
    text[3] = &header->times.path;
    text[4] = &header->times.bounds_path;
}

static void pack(struct header *header, FILE *stream)
{
    char **text[TEXTS];
    texts_of(header, text);
    fwrite(header, sizeof *header, 1, stream);
    for (int i = 0; i < TEXTS; i++)
        if (*text[i])
            fwrite(*text[i], 1, strlen(*text[i]) + 1, stream);
    sequence_write(&header->times.value, stream);
    for (int side = 0; side < 2; side++)
        sequence_write(&header->times.bounds[side], stream);
}

static const char *unpack(const char *at, struct header *header)
{
    char **text[TEXTS];
    texts_of(header, text);
    memcpy(header, at, sizeof *header);
    at += sizeof *header;
    for (int i = 0; i < TEXTS; i++) {
        *text[i] = *text[i] ? text_copy(at) : NULL;
        at += *text[i] ? strlen(at) + 1 : 0;
    }
    header->times.value = sequence_read(&at);
    for (int side = 0; side < 2; side++)
        header->times.bounds[side] = sequence_read(&at);
    return at;
}

static void free_header(struct header *header)
{
    times_free(&header->times);
    free(header->units);
}

bool headers_read(const struct input *input, const struct team *team,
                  const struct times *first_times, struct header **headers, struct error *error)
{
    const struct text_list *paths = &input->members.files;
    struct inspection inspection = {
        .input = input, .first_file = *paths->text, .times = first_times};
    uint64_t first, count = team_share(team, paths->count, &first);
    char *mine;
    size_t bytes;
    FILE *stream = must_have(open_memstream(&mine, &bytes));
    bool ok = true;
    *headers = allocate(paths->count, sizeof **headers);
    begin_inspection(&inspection);
    for (uint64_t i = first; ok && i < first + count; i++) {
        struct header header = {0};
        ok = inspect(&inspection, i, &header, error);
        if (ok)
            pack(&header, stream);
        free_header(&header);
    }
    free(inspection.reference);
    must_have(fclose(stream) == 0 ? mine : NULL);
    team_rest(team);
    ok = team_agree(team, ok, error);
    char *all = ok ? team_concatenate(team, mine, &bytes) : NULL;
    free(mine);
    const char *at = all;
    for (size_t i = 0; all && i < paths->count; i++) {
        at = unpack(at, &(*headers)[i]);
        if (i < first || i >= first + count)
            status_mark_as_remote(&(*headers)[i].member.traits.status);
    }
    ok = ok && (all || FAIL(error, "%s: the headers and times of its files take more than 2 GiB",
                            input->name.file));
    free(all);
    return ok;
}

void headers_free(struct header *headers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free_header(&headers[i]);
    free(headers);
}
