#include "src/storage/companion.h"

#include "src/storage/dataset_reader.h"
#include "src/storage/dimensions.h"
#include "src/storage/file.h"

#include <stdlib.h>

/* HDF5 has no "..", which the CF conventions allow at the start of a path. Gives what follows those
 * steps, and takes them in the path of a dataset. */
static const char *go_up(const char *name, char *path)
{
    for (; strncmp(name, "../", 3) == 0 || strncmp(name, "./", 2) == 0;
         name = strchr(name, '/') + 1)
        if (name[1] == '.' && strrchr(path, '/'))
            *strrchr(path, '/') = '\0';
    return name;
}

/* Beside the dataset, or in a group above it. */
hid_t companion_find(hid_t dataset, const char *name)
{
    char *own = h5_name(H5Iget_name, dataset);
    hid_t found = H5I_INVALID_HID;
    name = go_up(name, own);
    for (char *slash; *name && found < 0 && (slash = strrchr(own, '/'));) {
        *slash = '\0';
        char *path = *name == '/' ? text_format("%s", name) : text_format("%s/%s", own, name);
        found = file_open_object(dataset, path, H5P_DEFAULT);
        free(path);
    }
    free(own);
    if (found < 0 || (H5Iget_type(found) == H5I_DATASET && !dimensions_is_bare(found)))
        return found;
    h5_close(found);
    return H5I_INVALID_HID;
}

bool companion_holds_dates(hid_t variable)
{
    char *units = attribute_text(variable, "units");
    const bool dates = units && units_are_dates(units);
    free(units);
    return dates;
}

hid_t companion_times_of_bounds(hid_t variable)
{
    hid_t times = dimensions_is_scale(variable) ? H5I_INVALID_HID : dimensions_scale(variable, 0);
    char *name = times < 0 ? NULL
                           : attribute_text(times, H5Aexists(times, "bounds") > 0 ? "bounds"
                                                                                  : "climatology");
    hid_t bounds =
        name && companion_holds_dates(times) ? companion_find(variable, name) : H5I_INVALID_HID;
    const bool is = bounds >= 0 && h5_address(bounds) == h5_address(variable);
    h5_close(bounds);
    free(name);
    if (!is)
        h5_close(times);
    return is ? times : H5I_INVALID_HID;
}

bool companion_is_one_date(hid_t dataset, const char *name)
{
    hid_t variable = companion_find(dataset, name), space = H5Dget_space(variable);
    const bool is =
        H5Sget_simple_extent_type(space) == H5S_SCALAR && companion_holds_dates(variable);
    h5_close(space);
    h5_close(variable);
    return is;
}

char *companion_coordinates(hid_t dataset)
{
    char *path = h5_name(H5Iget_name, dataset), *own = attribute_text(dataset, "coordinates");
    *basename(path) = '\0';
    hid_t group = H5Gopen2(dataset, path, H5P_DEFAULT);
    char *shared = attribute_text(group, "coordinates"), *rest = shared, dates[1024] = "";
    for (const char *name; (name = strsep(&rest, " "));)
        if (companion_is_one_date(dataset, name))
            text_append(dates, sizeof dates, " %s", name);
    char *names = text_format("%s%s", own ? own : "", dates);
    h5_close(group);
    free(shared);
    free(own);
    free(path);
    return names;
}

bool companion_adopt(struct companion *companion, hid_t id, struct error *error)
{
    const struct layout *layout = &companion->dataset.layout;
    *companion = (struct companion){.joined = NO_AXIS};
    if (id < 0)
        return FAIL(error, "it is missing");
    bool ok = dataset_adopt_any(&companion->dataset, id, error);
    companion->shape = layout->shape;
    companion->encoding.type = layout->type;
    for (int d = 0; d < MAX_NDIM; d++)
        companion->axis[d] = NO_AXIS;
    return ok && (!layout->numeric || conventions_read(id, &companion->encoding, error));
}

static void add_first_axis(struct companion *companion)
{
    struct box *shape = &companion->shape;
    memmove(shape->size + 1, shape->size, shape->ndim * sizeof *shape->size);
    memmove(companion->axis + 1, companion->axis, shape->ndim++ * sizeof *companion->axis);
    companion->axis[0] = 0;
}

/* Of the variable's own units, or else of its parent's. False unless those are dates. */
static bool find_clock(hid_t variable, hid_t parent, struct clock *clock, char **units)
{
    hid_t described = companion_holds_dates(variable) ? variable : parent;
    char *calendar =
        time_variable_calendar(H5Aexists(variable, "calendar") > 0 ? variable : parent);
    struct error ignored;
    *units = attribute_text(described, "units");
    const bool found = *units && units_are_dates(*units);
    if (found)
        clock_parse(*units, calendar, clock, &ignored);
    free(calendar);
    return found;
}

/* Files that are stacked by their one time give that time an axis. Dates are converted to the units
 * of the first file's variable, and bounds to those of its parent. */
static void join(struct companion *companion, const struct input *input,
                 const struct companion *parent)
{
    const struct times *times = &input->times;
    if (!input->series || (input->series->members == 1 && !input->series->stacked))
        return;
    char *path = h5_name(H5Iget_name, companion->dataset.id), *units;
    if (input->series->has_times && !times->is_text &&
        (texts_equal(path, times->path) || texts_equal(path, times->bounds_path)))
        companion->held = texts_equal(path, times->path) ? times->value : times->bounds;
    const int stored_axes = companion->held == times->value ? 0 : 1;
    free(path);
    if (companion->held && input->series->stacked && companion->shape.ndim == stored_axes)
        add_first_axis(companion);
    else if (companion->held && input->series->stacked)
        companion->axis[0] = 0;
    for (int d = companion->shape.ndim - 1; d >= 0; d--)
        if (companion->axis[d] == input->parts.axis)
            companion->joined = d;
    if (companion->joined == NO_AXIS) {
        companion->held = NULL;
        return;
    }
    companion->input = input;
    companion->shape.size[companion->joined] = input->shape.size[input->parts.axis];

    hid_t described = parent ? parent->dataset.id : companion->dataset.id;
    if (find_clock(described, described, &companion->clock, &units) &&
        companion->dataset.layout.numeric)
        companion->parent = h5_name(H5Iget_name, described);
    if (companion->held)
        companion->clock = times->clock;
    free(units);
}

enum dtype companion_value_type(const struct companion *companion)
{
    return companion_is_converted(companion) || companion->encoding.packed
               ? DTYPE_FLOAT64
               : companion->encoding.type;
}

bool companion_open(struct companion *companion, const struct input *input, const char *name,
                    const struct companion *parent)
{
    struct error ignored;
    if (!companion_adopt(companion,
                         companion_find(parent ? parent->dataset.id : input->dataset.id, name),
                         &ignored))
        return false;
    for (int d = 0; d < companion->shape.ndim; d++) {
        char *dimension = dimensions_name(companion->dataset.id, d, NULL);
        for (int a = input->shape.ndim - 1; dimension && a >= input_new_axes(input); a--)
            if (texts_equal(input->axis_name[a], dimension))
                companion->axis[d] = a;
        free(dimension);
    }
    join(companion, input, parent);
    return true;
}

bool companion_of_axis(struct companion *companion, const struct input *input, int axis)
{
    struct error ignored;
    *companion = (struct companion){0};
    if (axis < input_new_axes(input))
        return input->series->has_times &&
               companion_open(companion, input, input->times.path, NULL);
    if (!companion_adopt(companion,
                         dimensions_scale(input->dataset.id, axis - input_new_axes(input)),
                         &ignored) ||
        dimensions_is_bare(companion->dataset.id) || companion->shape.ndim != 1)
        return false;
    companion->axis[0] = axis;
    join(companion, input, NULL);
    return true;
}

void companion_close(struct companion *companion)
{
    dataset_close(&companion->dataset);

    free(companion->parent);
    *companion = (struct companion){0};
}

/* Reads one file's dates, in the companion's units. */
static bool read_dates(const struct companion *companion, const struct companion *own,
                       const struct box *box, long double *values, struct error *error)
{
    hid_t described = H5Dopen2(own->dataset.id, companion->parent, H5P_DEFAULT);
    char *units, *first_units = NULL;
    struct clock clock, first_clock;
    bool ok = find_clock(own->dataset.id, described, &clock, &units);
    if (ok && !(clock.has_dates && companion->clock.has_dates)) {
        hid_t first = H5Dopen2(companion->dataset.id, companion->parent, H5P_DEFAULT);
        ok =
            find_clock(first, first, &first_clock, &first_units) && strcmp(units, first_units) == 0;
        h5_close(first);
    }
    ok = ((ok && calendars_agree(clock.calendar, companion->clock.calendar)) ||
          FAIL(error, "its units or calendar differ from the first file's")) &&
         companion_numbers(own, box, values, error);
    for (uint64_t i = 0; ok && i < box_count(box); i++)
        values[i] = clock_number(&companion->clock,
                                 clock_instant(&clock, values[i], companion_value_type(own)));
    free(first_units);
    free(units);
    h5_close(described);
    return ok;
}

static bool find_conversion(const struct companion *from, const struct companion *to,
                            struct conversion *by, struct error *error)
{
    char *units[2] = {attribute_text(from->dataset.id, "units"),
                      attribute_text(to->dataset.id, "units")};
    *by = (struct conversion){1, 0};
    const bool ok =
        !units_are_stated(units[0]) || !units_are_stated(units[1]) ||
        units_convert(units[0], units[1], by) ||
        FAIL(error, "its units are %s, but the first file's are %s", units[0], units[1]);
    free(units[0]);
    free(units[1]);
    return ok;
}

/* Reads one file's values, in the companion's units. */
static bool read_values(const struct companion *companion, const struct companion *own,
                        const struct box *box, long double *values, struct error *error)
{
    struct conversion by;
    if (companion->parent)
        return read_dates(companion, own, box, values, error);
    const bool ok =
        find_conversion(own, companion, &by, error) && companion_numbers(own, box, values, error);
    for (uint64_t i = 0; ok && conversion_changes(by) && i < box_count(box); i++)
        values[i] = values[i] * by.factor + by.shift;
    return ok;
}

/* Close it after a failure too. */
static bool open_in_file(const struct companion *companion, const struct mapping *mapping,
                         struct companion *own, struct error *error)
{
    char *path = h5_name(H5Iget_name, companion->dataset.id);
    hid_t file;
    *own = (struct companion){0};
    const bool ok = file_open(mapping->file, path, &file, error) &&
                    companion_adopt(own, H5Dopen2(file, path, H5P_DEFAULT), error);
    h5_close(file);
    free(path);
    return ok;
}

void companion_compare_files(struct companion *companion)
{
    const struct encoding *first = &companion->encoding;
    for (size_t i = 0;
         companion->input && companion->dataset.layout.numeric &&
         !companion_is_converted(companion) && i < companion->input->parts.mappings.count;
         i++) {
        struct companion own;
        struct conversion by;
        struct error ignored;
        companion->files_differ =
            !open_in_file(companion, &companion->input->parts.mappings.mapping[i], &own,
                          &ignored) ||
            own.encoding.type != first->type || !encodings_mark_alike(&own.encoding, first) ||
            !conventions_pack_alike(&own.encoding, first) ||
            !find_conversion(&own, companion, &by, &ignored) || conversion_changes(by);
        companion_close(&own);
    }
}

/* As long double it reads values, and as any other type stored elements. */
static bool read_from_file(const struct companion *companion, const struct mapping *mapping,
                           hid_t type, const struct box *box, void *data, struct error *error)
{
    const int d = companion->joined, axis = companion->input->parts.axis;
    struct box here = *box;
    here.start[d] = mapping->bounds.start[axis];
    here.size[d] = mapping->bounds.size[axis];
    if (!box_meets(&here, box))
        return true;
    struct box part = box_intersect(&here, box), there = part;
    there.start[d] += mapping->first - here.start[d];
    char *path = h5_name(H5Iget_name, companion->dataset.id);
    void *read = allocate(box_count(&part), H5Tget_size(type));
    struct companion own;
    bool ok = (open_in_file(companion, mapping, &own, error) &&
               (box_holds(&own.shape, &there) || FAIL(error, "it is shorter than the variable")) &&
               (type == H5T_NATIVE_LDOUBLE ? read_values(companion, &own, &there, read, error)
                                           : companion_read(&own, type, &there, read, error))) ||
              FAIL_WITHIN(error, "%s:%s", mapping->file, path);
    box_copy(&part, H5Tget_size(type), &part, read, box, data);
    companion_close(&own);
    free(read);
    free(path);
    return ok;
}

static bool read_joined(const struct companion *companion, hid_t type, const struct box *box,
                        void *data, struct error *error)
{
    const struct mappings *mappings = &companion->input->parts.mappings;
    bool ok = true;
    for (struct runs run = runs_of(box, &companion->shape, box);
         companion->held && runs_next(&run);)
        for (uint64_t i = 0; i < run.length; i++)
            ((long double *)data)[run.to + i] =
                clock_number(&companion->clock, companion->held[run.from + i]);
    for (size_t i = 0; ok && !companion->held && i < mappings->count; i++)
        ok = read_from_file(companion, &mappings->mapping[i], type, box, data, error);
    return ok;
}

bool companion_read(const struct companion *companion, hid_t type, const struct box *box,
                    void *data, struct error *error)
{
    if (!companion->input)
        return dataset_read_as(&companion->dataset, type, box, data, error);
    if (!companion_is_converted(companion))
        return read_joined(companion, type, box, data, error);
    long double *values = allocate(box_count(box) + 1, sizeof *values);
    bool ok =
        read_joined(companion, H5T_NATIVE_LDOUBLE, box, values, error) &&
        (H5Tconvert(H5T_NATIVE_LDOUBLE, type, box_count(box), values, NULL, H5P_DEFAULT) >= 0 ||
         FAIL_H5(error, "cannot convert it"));
    memcpy(data, values, box_count(box) * H5Tget_size(type));
    free(values);
    return ok;
}

bool companion_numbers(const struct companion *companion, const struct box *box,
                       long double *values, struct error *error)
{
    const struct encoding *encoding = &companion->encoding;
    const uint64_t count = box_count(box);
    if (!companion->dataset.layout.numeric)
        return FAIL(error, "it is not numeric");
    if (companion->input)
        return read_joined(companion, H5T_NATIVE_LDOUBLE, box, values, error);
    uint64_t *elements = allocate(count + 1, sizeof *elements);
    hid_t type = layout_memory_type(&companion->dataset.layout, companion->dataset.layout.type);
    bool ok = companion_read(companion, type, box, elements, error);
    h5_close(type);
    for (uint64_t i = 0; ok && i < count; i++) {
        const uint64_t bits = element_load(encoding->type, elements, i);
        values[i] = element_is_missing(encoding, bits) ? NAN
                    : encoding_is_integer(encoding)
                        ? (long double)element_integer(encoding->type, bits)
                        : encoding_unpack(encoding, element_real(encoding->type, bits));
    }
    free(elements);
    return ok;
}

bool companion_instants(const struct companion *companion, const struct clock *clock,
                        const struct box *box, instant *instants, instant *precision,
                        struct error *error)
{
    const struct grid pieces = grid_of_slabs(box, 1 << 16);
    long double *numbers = allocate(box_count(&pieces.first), sizeof *numbers);
    bool ok = true;
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        ok = companion_numbers(companion, &piece, numbers, error);
        clock_instants(clock, numbers, box_count(&piece), companion_value_type(companion), instants,
                       precision);
        instants += box_count(&piece);
    }
    free(numbers);
    return ok;
}

static bool read_numbers(void *companion, const struct box *box, void *data, struct error *error)
{
    return companion_numbers(companion, box, data, error);
}

bool companion_numbers_along(const struct companion *companion, const struct view *view,
                             uint64_t first, uint64_t count, long double *values,
                             struct error *error)
{
    enum { UNIT = 1024 };
    const struct box bounds = view_bounds(view, NULL);
    if (!box_holds(&companion->shape, &bounds))
        return FAIL(error, "it is shorter than the variable");
    long double scratch[UNIT];
    const struct view_source source = {sizeof *scratch,
                                       view_unit(view, &companion->shape, sizeof *scratch, UNIT),
                                       scratch, read_numbers, (void *)companion};
    return view_read(view, &(struct box){1, {first}, {count}}, &source, values, error);
}
