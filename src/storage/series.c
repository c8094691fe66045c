#include "src/storage/series.h"

#include "src/core/parse.h"
#include "src/storage/companion.h"
#include "src/storage/dimensions.h"
#include "src/storage/timeline.h"

#include <stdlib.h>
#include <sys/param.h>

struct joining {
    enum { NOT_JOINED, JOINED, STACKED } way;
    int axis;
    bool has_times;
};

static bool find_named_axis(const struct input *input, const char *word, int *axis)
{
    parse_axis_number(word, input->shape.ndim, axis);
    for (int d = 0; d < input->shape.ndim && *axis == NO_AXIS; d++)
        if (input_axis_is_called(input, d, word))
            *axis = d;
    return *axis != NO_AXIS;
}

static herr_t stop_at_dates(hid_t group, const char *name, const H5L_info_t *info, void *unused)
{
    (void)unused;
    hid_t object =
        info->type == H5L_TYPE_HARD ? H5Oopen(group, name, H5P_DEFAULT) : H5I_INVALID_HID;
    const bool dates = object >= 0 && companion_holds_dates(object);
    h5_close(object);
    return dates;
}

/* True for a variable that has named axes but no time, in a file that has one: a grid or a mask. */
static bool is_constant_in_time(const struct input *input)
{
    return (input->shape.ndim == 0 || *input->axis_name) &&
           H5Literate_by_name(input->dataset.id, "/", H5_INDEX_NAME, H5_ITER_NATIVE, NULL,
                              stop_at_dates, NULL, H5P_DEFAULT) > 0;
}

static bool choose_joining(struct input *input, const struct input_request *request,
                           struct joining *joining, struct error *error)
{
    const struct input_options *options = request->options;
    const bool several = request->files->paths.count > 1;
    const bool is_set =
        several || strcmp(request->files->name.file, *request->files->paths.text) != 0;
    *joining = (struct joining){NOT_JOINED, 0, false};
    if (options->stack) {
        joining->way = is_set && !(request->by_name && dimensions_is_scale(input->dataset.id))
                           ? STACKED
                           : NOT_JOINED;
        for (int d = 0; joining->way == STACKED && d < input->shape.ndim; d++)
            if (input_axis_is_called(input, d, options->stack))
                return FAIL_USAGE(error,
                                  "--stack: it has a dimension '%s' already; --join continues one",
                                  options->stack);
    } else if (several) {
        joining->has_times = times_find(input->dataset.id, &input->times);
        if (options->join && !find_named_axis(input, options->join, &joining->axis))
            return request->by_name ||
                   FAIL_USAGE(error, "--join: it has no dimension '%s'", options->join);
        if (options->join)
            joining->has_times &= joining->axis == input->times.axis;
        else if (joining->has_times)
            joining->axis = MAX(input->times.axis, 0);
        else if (request->by_name && is_constant_in_time(input))
            return true;
        joining->way =
            (joining->has_times && input->times.axis == NO_AXIS) || input->shape.ndim == 0 ? STACKED
                                                                                           : JOINED;
    }
    return joining->way != STACKED || input->shape.ndim < MAX_NDIM ||
           FAIL(error, "it has %d axes already", MAX_NDIM);
}

static void add_first_axis(struct input *input, const char *name)
{
    struct box *shape = &input->shape;
    memmove(input->axis_name + 1, input->axis_name, shape->ndim * sizeof *input->axis_name);
    memmove(shape->size + 1, shape->size, shape->ndim++ * sizeof *shape->size);
    *input->axis_name = name ? text_format("%s", name) : NULL;
}

static void begin_series(struct input *input, struct joining joining, size_t members)
{
    input->series = allocate(1, sizeof *input->series);
    *input->series = (struct series){allocate(members, sizeof(struct member)),
                                     members,
                                     joining.way == STACKED,
                                     joining.has_times,
                                     false,
                                     NULL};
    parts_free(&input->parts);
    input->parts = (struct parts){.of_series = true, .axis = joining.axis};
    if (joining.way == STACKED)
        add_first_axis(input,
                       joining.has_times ? basename(input->times.path) : input->options->stack);
    if (joining.has_times)
        input->times.axis = joining.axis;
    else
        times_free(&input->times);
}

static struct mapping mapping_of(const struct input *input, const char *file,
                                 const struct member *member)
{
    return (struct mapping){.file = text_format("%s", file),
                            .dataset = text_format("%s", input->path),
                            .field = input->dataset.layout.field,
                            .found = true,
                            .bounds = input->shape,
                            .member = member};
}

static bool lay_out(struct input *input, const struct text_list *paths,
                    const struct timeline *timeline, struct error *error)
{
    struct series *series = input->series;
    const int axis = input->parts.axis;
    uint64_t length = 0;
    for (const struct stretch *stretch = timeline->stretch;
         stretch < timeline->stretch + timeline->stretches; stretch++) {
        const struct member *member = &series->member[stretch->file];
        const uint64_t stored = series->stacked ? 1 : member->shape.size[axis];
        const uint64_t count = MIN(stretch->count, stored - MIN(stretch->first, stored));
        series->has_gaps |= count < stretch->count;
        if (count > 0) {
            struct mapping mapping = mapping_of(input, paths->text[stretch->file], member);
            mapping.first = stretch->first;
            mapping.bounds.start[axis] = length;
            mapping.bounds.size[axis] = count;
            mappings_add(&input->parts.mappings, &mapping);
        }
        length = MIN(length + stretch->count, 2 * MAX_ARRAY_BYTES);
    }
    input->shape.size[axis] = length;
    input->parts.shape = input->shape;
    return MAX(length, box_count(&input->shape)) <=
               MAX_ARRAY_BYTES / dtype_size(input->terms.type) ||
           FAIL(error, "%s: its shape %s is past the limit of %s for an array", input->name.file,
                box_describe(&input->shape).text, text_size(MAX_ARRAY_BYTES).text);
}

/* Dates with an epoch of their own are as good as packed. The bounds of the time have its units. */
static bool convert_dates(struct input *input, const struct text_list *paths,
                          const struct header *headers, size_t first, struct error *error)
{
    const bool is_bounds = texts_equal(input->path, input->times.bounds_path);
    char *calendar = is_bounds ? NULL : attribute_text(input->dataset.id, "calendar");
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count && !input->options->raw; i++) {
        const char *from = is_bounds ? headers[i].times.units : headers[i].dates;
        const char *to = is_bounds ? headers[first].times.units : headers[first].dates;
        const char *in = is_bounds ? input->times.calendar : calendar;
        struct encoding *encoding = &input->series->member[i].traits.encoding;
        struct conversion by = {1, 0};
        ok = !from || !to || strcmp(from, to) == 0 ||
             (!headers[i].member.needs_own_look && units_convert(from, in, to, in, &by)) ||
             FAIL(error, "%s:%s: its units are %s, but those in %s are %s", paths->text[i],
                  input->path, from, paths->text[first], to);
        if (by.factor != 1 || by.shift != 0) {
            encoding->packed = true;
            encoding->scale = (double)(encoding->scale * by.factor);
            encoding->offset = (double)(encoding->offset * by.factor + by.shift);
        }
    }
    free(calendar);
    return ok;
}

/* The file that starts the series gives it its attributes. */
static bool reopen(struct input *input, const char *file, const struct member *member,
                   struct error *error)
{
    struct mapping mapping = mapping_of(input, file, member);
    dataset_close(&input->dataset);
    bool ok = mapping_open(&mapping, NULL, &input->dataset, error);
    free(mapping.file);
    free(mapping.dataset);
    return ok;
}

static bool join(struct input *input, const struct text_list *paths, const struct header *headers,
                 struct error *error)
{
    struct series *series = input->series;
    struct timeline timeline =
        series->has_times ? (struct timeline){0} : timeline_as_listed(headers, paths->count);
    for (size_t i = 0; i < paths->count; i++) {
        series->member[i] = headers[i].member;
        if (!headers[i].member.needs_own_look)
            sources_add_file(&input->sources, paths->text[i], &headers[i].member.traits.status,
                             true);
    }
    bool ok = !series->has_times ||
              timeline_by_time(headers, paths, input->options, &timeline, &input->times, error);
    const size_t first = timeline.first_file;
    ok = ok && (first == 0 || reopen(input, paths->text[first], &series->member[first], error)) &&
         convert_dates(input, paths, headers, first, error) &&
         lay_out(input, paths, &timeline, error);
    series->warning = timeline.warning;
    free(timeline.stretch);
    return ok;
}

/* A variable that is shorter than a dimension is a series of one file, with a gap. */
static void pad(struct input *input, const char *file)
{
    const struct layout *layout = &input->dataset.layout;
    struct box shape = input->shape;
    for (int d = 0; d < shape.ndim && !input->options->raw; d++) {
        const uint64_t length =
            axis_in(layout->unlimited, d) ? dimensions_length(input->dataset.id, d) : 0;
        shape.size[d] = MAX(shape.size[d], length);
    }
    if (box_equal(&shape, &input->shape) || layout_bytes(layout, &shape) > MAX_ARRAY_BYTES)
        return;
    begin_series(input, (struct joining){JOINED, 0, false}, 1);
    *input->series->member = (struct member){.needs_own_look = true, .shape = input->shape};
    const struct mapping mapping = mapping_of(input, file, input->series->member);
    mappings_add(&input->parts.mappings, &mapping);
    input->series->has_gaps = true;
    input->shape = input->parts.shape = shape;
}

bool series_open(struct input *input, const struct team *team, const struct input_request *request,
                 struct error *error)
{
    const struct text_list *paths = &request->files->paths;
    struct joining joining;
    if (!team_agree(team,
                    choose_joining(input, request, &joining, error) || FAIL_IN_INPUT(error, input),
                    error))
        return false;
    const int choice[] = {joining.way, joining.axis, joining.has_times};
    const int rank = team_first_different(team, choice, sizeof choice);
    if (rank != 0)
        return FAIL(error, "%s is not the same file on rank 0 and rank %d", *paths->text, rank);
    if (joining.way == NOT_JOINED) {
        times_free(&input->times);
        pad(input, *paths->text);
        return true;
    }
    struct header *headers;
    begin_series(input, joining, paths->count);
    bool ok = headers_read(input, team, paths, &headers, error) &&
              team_agree(team, join(input, paths, headers, error), error);
    headers_free(headers, paths->count);
    return ok;
}

void series_free(struct series *series)
{
    if (series) {
        free(series->member);
        free(series->warning);
    }
    free(series);
}
