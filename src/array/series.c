#include "src/array/series.h"

#include "src/array/joining.h"
#include "src/array/shared_times.h"
#include "src/array/timeline.h"
#include "src/cf/related.h"
#include "src/format/file.h"

#include <stdlib.h>
#include <sys/param.h>

static void add_first_axis(struct input *input, const char *name)
{
    struct box *shape = &input->shape;
    memmove(input->axis_name + 1, input->axis_name, shape->ndim * sizeof *input->axis_name);
    memmove(shape->size + 1, shape->size, shape->ndim++ * sizeof *shape->size);
    *input->axis_name = name ? text_copy(name) : NULL;
}

static void begin_series(struct input *input, struct joining joining, size_t members)
{
    input->series = allocate(1, sizeof *input->series);
    *input->series = (struct series){allocate(members, sizeof(struct member)), members,
                                     .stacked = joining.way == STACKED};
    parts_free(&input->parts);
    input->parts = (struct parts){.of_series = true, .axis = joining.axis};
    if (joining.has_times)
        input->series->first_time_path = text_copy(input->times.path);
    if (joining.way == STACKED)
        add_first_axis(input,
                       joining.has_times ? basename(input->times.path) : input->options->stack);
}

static bool lay_out(struct input *input, const struct timeline *timeline, struct error *error)
{
    struct series *series = input->series;
    const int axis = input->parts.axis;
    uint64_t length = 0;
    for (const struct segment *segment = timeline->segment;
         segment < timeline->segment + timeline->segments; segment++) {
        const struct member *member = &series->member[segment->file];
        const uint64_t stored = series->stacked ? 1 : member->shape.size[axis];
        const uint64_t count = MIN(segment->count, stored - MIN(segment->first, stored));
        series->has_gaps |= count < segment->count;
        if (count > 0) {
            struct mapping mapping = input_mapping(input, segment->file, member);
            mapping.first = segment->first;
            mapping.bounds.start[axis] = length;
            mapping.bounds.size[axis] = count;
            mappings_add(&input->parts.mappings, &mapping);
        }
        length = MIN(length + segment->count, 2 * MAX_ARRAY_BYTES);
    }
    input->shape.size[axis] = length;
    input->parts.shape = input->shape;
    return MAX(length, box_count(&input->shape)) <=
               MAX_ARRAY_BYTES / dtype_size(input->terms.type) ||
           FAIL(error, "%s: its shape %s is past the limit of %s for an array", input->name.file,
                box_describe(&input->shape).text, text_size(MAX_ARRAY_BYTES).text);
}

/* Cuts each stacked file to the times that all have. In the array they lie where the first file has
 * them. */
static bool cut_to_shared_times(struct input *input, const struct header *headers,
                                struct error *error)
{
    const int axis = headers->times.axis + 1;
    struct timeline shared = {0};
    const bool ok =
        shared_times_find(headers, &input->members.files, &shared, &input->series->shared, error);
    for (size_t i = 0; ok && i < shared.segments; i++) {
        struct mapping *mapping = &input->parts.mappings.mapping[i];
        input->parts.partial_axis = axis;
        mapping->first = shared.segment[i].first;
        mapping->bounds.start[axis] = shared.segment->first;
        mapping->bounds.size[axis] = shared.segment->count;
    }
    free(shared.segment);
    return ok;
}

/* A file that states no units is taken to have those of the others. */
static bool check_units(const struct input *input, const struct header *headers,
                        struct error *error)
{
    const struct text_list *paths = &input->members.files;
    size_t first = 0;
    for (size_t i = 1; i < paths->count; i++) {
        const char *units = headers[i].units, *stated = headers[first].units;
        if (!units_are_stated(stated))
            first = i;
        else if (units_are_stated(units) && !(units_are_dates(units) && units_are_dates(stated)) &&
                 !units_same(units, stated))
            return FAIL(error,
                        "%s:%s: its units are %s, but those in %s are %s; first write a converted "
                        "copy with calc --to-units",
                        paths->text[i], input->path, units, paths->text[first], stated);
    }
    return true;
}

static const char *dates_of(const struct header *header)
{
    return header->units && units_are_dates(header->units) ? header->units : NULL;
}

/* Dates with an epoch of their own are as good as packed. The bounds of the time have its units. */
static bool convert_dates(struct input *input, const struct text_list *paths,
                          const struct header *headers, size_t first, struct error *error)
{
    const bool is_bounds =
        texts_equal(input->path, input->times.bounds_path) && !dates_of(&headers[first]);
    const char *calendar = is_bounds ? NULL : calendar_of(input->variable);
    bool ok = true;
    for (size_t i = 0; ok && i < paths->count && !input->options->raw; i++) {
        const char *from = is_bounds ? headers[i].times.units : dates_of(&headers[i]);
        const char *to = is_bounds ? headers[first].times.units : dates_of(&headers[first]);
        const char *in = is_bounds ? input->times.calendar : calendar;
        struct encoding *encoding = &input->series->member[i].traits.encoding;
        struct conversion by = {1, 0};
        ok = !from || !to || strcmp(from, to) == 0 ||
             (!headers[i].member.needs_own_look && units_convert_dated(from, in, to, in, &by)) ||
             FAIL(error, "%s:%s: its units are %s, but those in %s are %s", paths->text[i],
                  input->path, from, paths->text[first], to);
        if (conversion_changes(by)) {
            encoding->packed = true;
            encoding->scale = (double)(encoding->scale * by.factor);
            encoding->offset = (double)(encoding->offset * by.factor + by.shift);
        }
    }

    return ok;
}

/* The file that starts the series gives it its attributes, and its time axis a name. */
static bool reopen(struct input *input, size_t number, struct error *error)
{
    struct mapping mapping = input_mapping(input, number, &input->series->member[number]);
    variable_close(input->variable);
    input->variable = mapping_open(&mapping, error);
    const bool ok = input->variable != NULL;
    for (int d = input_new_axes(input); ok && d < input->shape.ndim; d++) {
        free(input->axis_name[d]);
        input->axis_name[d] = text_copy(axis_name(input->variable, d - input_new_axes(input)));
    }
    free(mapping.file);
    free(mapping.dataset);
    return ok;
}

/* Times are an axis if they are its coordinate, or if it is called so. Otherwise they may be those
 * of events, which files say by the feature type "point" of the CF conventions, or else by the
 * axis's name. */
static struct timeline_rules rules_for(const struct input *input, struct joining joining,
                                       const struct times *first)
{
    const char *name = input->axis_name[joining.axis];
    const bool may_be_events =
        joining.way == JOINED && !first->is_coordinate && !(name && strcasestr(name, "time"));
    struct variable *root = file_keep(input->variable->file, "/");
    const bool are_events = attribute_exists(root, "featureType")
                                ? attribute_starts_with(root, "featureType", "point")
                                : name && (strcasestr(name, "event") || strcasestr(name, "obs"));
    return (struct timeline_rules){input->options->overlap, input->options->join != NULL,
                                   may_be_events, are_events};
}

static void note_varying_scalars(struct input *input, const struct header *headers)
{
    struct text_list names = related_coordinates(input->variable);
    uint64_t varying = 0;
    for (size_t i = 0; i < input->members.files.count; i++)
        varying |= headers[i].varying_scalars;
    for (size_t i = 0; varying; i++, varying >>= 1) {
        const struct variable *scalar = varying & 1 && i < names.count
                                            ? related_variable(input->variable, names.text[i])
                                            : NULL;
        if (scalar)
            text_list_add(&input->series->varying, "%s", scalar->path);
    }
    text_list_free(&names);
}

static bool join(struct input *input, struct joining joining, const struct header *headers,
                 struct error *error)
{
    const struct text_list *paths = &input->members.files;
    const struct timeline_rules rules = rules_for(input, joining, &headers->times);
    struct series *series = input->series;
    struct timeline timeline =
        series->has_times ? (struct timeline){0} : timeline_as_listed(headers, paths->count);
    for (size_t i = 0; i < paths->count; i++) {
        series->member[i] = headers[i].member;
        if (!headers[i].member.needs_own_look)
            dependencies_add_file(&input->dependencies, paths->text[i],
                                  &headers[i].member.traits.status, true);
    }
    input->times.axis = joining.axis;
    note_varying_scalars(input, headers);
    if (!check_units(input, headers, error)) {
        free(timeline.segment);
        return false;
    }
    bool ok = !series->has_times ||
              timeline_by_time(headers, paths, &rules, &timeline, &input->times, error);
    if (!ok && joining.are_durations)
        text_append(error->text, sizeof error->text, "; --join joins the files as they are listed");
    /* Times without a date have ordered the files, and are an ordinary coordinate from here on. */
    series->has_times &= !joining.are_durations;
    if (!series->has_times)
        times_free(&input->times);
    const size_t first = timeline.first_file;
    ok = ok && (first == 0 || reopen(input, first, error)) &&
         convert_dates(input, paths, headers, first, error) && lay_out(input, &timeline, error) &&
         (!joining.shares_times || cut_to_shared_times(input, headers, error));
    series->by_time = timeline.by_time;
    series->warning = timeline.by_time || *input->name.file == '@'
                          ? timeline.warning
                          : members_describe_gap(&input->members);
    free(timeline.segment);
    return ok;
}

/* A variable that is shorter than a dimension is a series of one file, with a gap. */
static void pad(struct input *input)
{
    const struct layout *layout = &input->variable->layout;
    struct box shape = input->shape;
    for (int d = 0; d < shape.ndim && !input->options->raw; d++) {
        const uint64_t length =
            axis_in(layout->unlimited, d) ? axis_dimension_length(input->variable, d) : 0;
        shape.size[d] = MAX(shape.size[d], length);
    }
    if (box_equal(&shape, &input->shape) || layout_bytes(layout, &shape) > MAX_ARRAY_BYTES)
        return;
    begin_series(input, (struct joining){.way = JOINED}, 1);
    *input->series->member = (struct member){
        .needs_own_look = true, .shape = input->shape, .saturation = input->saturation};
    const struct mapping mapping = input_mapping(input, 0, input->series->member);
    mappings_add(&input->parts.mappings, &mapping);
    input->series->has_gaps = true;
    input->shape = input->parts.shape = shape;
}

bool series_open(struct input *input, const struct input *guide, const struct team *team,
                 struct error *error)
{
    const size_t count = input->members.files.count;
    struct joining joining;
    if (!joining_choose(input, guide, team, &joining, error))
        return false;
    if (joining.way == NOT_JOINED) {
        times_free(&input->times);
        pad(input);
        return true;
    }
    struct header *headers;
    begin_series(input, joining, count);
    struct times first = input->times;
    input->times = (struct times){0};

    bool ok = headers_read(input, team, joining.has_times || joining.shares_times ? &first : NULL,
                           &headers, error);
    input->series->has_times = joining.has_times;
    ok = ok && team_agree(team, join(input, joining, headers, error), error);
    times_free(&first);
    headers_free(headers, count);
    return ok;
}

bool series_run_alike(const struct input *a, const struct input *b)
{
    const struct mappings *first = &a->parts.mappings, *second = &b->parts.mappings;
    bool alike = a->series && b->series && first->count == second->count;
    for (size_t i = 0; alike && i < first->count; i++) {
        const struct mapping *x = &first->mapping[i], *y = &second->mapping[i];
        alike = strcmp(x->file, y->file) == 0 && x->first == y->first &&
                x->bounds.size[a->parts.axis] == y->bounds.size[b->parts.axis];
    }
    return alike;
}

void series_free(struct series *series)
{
    if (series) {
        free(series->first_time_path);
        free(series->member);
        free(series->warning);
        text_list_free(&series->varying);
    }
    free(series);
}
