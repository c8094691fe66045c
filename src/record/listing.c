#include "src/record/listing.h"

#include "src/array/axis.h"
#include "src/array/catalog.h"
#include "src/cf/axis_values.h"
#include "src/cf/decoding.h"
#include "src/cf/related.h"
#include "src/cf/time_variable.h"
#include "src/format/attribute.h"
#include "src/format/axes.h"
#include "src/format/file.h"
#include "src/format/hdf5/virtual.h"
#include "src/format/layout.h"
#include "src/format/values.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>

/* The range of a coordinate that is no dimension takes reading all of it, up to this size. */
enum { MOST_SEARCHED = 1 << 22 };

struct listing {
    const char *pattern;
    json *datasets, *groups, *coordinates;
    struct map seen; /* the groups and coordinates, by their identity */
    char *time_path; /* of the first dataset's times, or null */
};

static bool is_new(struct listing *listing, const struct variable *variable)
{
    return !map_put(&listing->seen, variable_identity(variable).text, listing);
}

/* Null for one that is neither text nor numbers. */
static json *attribute_record(const struct attribute *attribute)
{
    const struct values *values = &attribute->values;
    if (values->kind == VALUES_NAMES && values->count == 1) {
        char *name = values_copy_text(values, 0);
        json *text = json_text(name);
        free(name);
        return text;
    }
    if (values->kind != VALUES_NUMBERS)
        return json_text(attribute->text);
    json *list = values->count == 1 ? NULL : json_list(), *last = NULL;
    for (uint64_t i = 0; i < values->count; i++) {
        last = values->type == LONG_DOUBLE
                   ? json_real((double)values_number(values, i))
                   : json_element(values->type, element_load(values->type, values->data, i));
        if (list)
            json_add(list, last);
    }
    return list ? list : last;
}

static json *attributes_record(struct variable *variable)
{
    json *map = json_map();
    struct error ignored;
    for (size_t i = 0; i < variable->attributes; i++) {
        const struct attribute *attribute =
            attribute_read(variable, variable->attribute[i].name, &ignored);
        char *name = text_as_utf8(variable->attribute[i].name);
        json_put(map, name, attribute ? attribute_record(attribute) : NULL);
        free(name);
    }
    return map;
}

static void add_group(struct listing *listing, struct variable *group)
{
    if (!group || group->attributes == 0 || !is_new(listing, group))
        return;
    json *map = json_add(listing->groups, json_map());
    json_put(map, "group", json_text(group->path));
    json_put(map, "attributes", attributes_record(group));
}

static void put_ends(json *map, const struct axis_values *ends)
{
    for (int i = 0; i < 2; i++) {
        const struct phrase shown = axis_values_show(ends, i ? ends->count - 1 : 0);
        json_put(map, i ? "to" : "from",
                 ends->kind == AXIS_NUMBERS ? json_real(strtod(shown.text, NULL))
                                            : json_text(shown.text));
    }
}

static void put_first_and_last(json *map, struct variable *variable, uint64_t count)
{
    const struct coordinate coordinate = coordinate_of_variable(variable);
    const struct axis_line line = axis_line_of(
        &coordinate, (struct pick){0, (int64_t)MAX(count - 1, 1), MIN(count, 2), 0, NULL},
        ROLE_NONE);
    struct axis_values ends;
    struct error ignored;
    if (axis_line_read(&line, 0, MIN(count, 2), &ends, &ignored))
        put_ends(map, &ends);
    axis_values_free(&ends);
}

static void put_least_and_greatest(json *map, struct variable *variable)
{
    const struct grid pieces =
        grid_of_slabs(&variable->layout.shape, variable_piece_elements(variable));
    long double *values = allocate(box_count(&pieces.first), sizeof *values);
    struct axis_values ends = {AXIS_NUMBERS,
                               ROLE_NONE,
                               2,
                               allocate(2, sizeof *values),
                               decoded_type(variable),
                               .units = text_copy(units_of_coordinate(variable))};
    struct error ignored;
    bool ok = true;
    ends.number[0] = ends.number[1] = NAN;
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        ok = decode_numbers(variable, &piece, values, &ignored);
        for (uint64_t k = 0; ok && k < box_count(&piece); k++) {
            ends.number[0] = fminl(ends.number[0], values[k]);
            ends.number[1] = fmaxl(ends.number[1], values[k]);
        }
    }
    axis_values_take_dates(&ends, calendar_of(variable));
    if (ok)
        put_ends(map, &ends);
    axis_values_free(&ends);
    free(values);
}

/* What cannot be read has no range. */
static void put_range(json *map, struct variable *variable)
{
    const struct box shape = decoded_shape(variable, &variable->layout.shape);
    const uint64_t count = box_count(&shape);
    json_put(map, "count", json_count(count));
    if (count > 0 && shape.ndim == 1 && (variable->is_dimension || !variable->layout.numeric))
        put_first_and_last(map, variable, count);
    else if (count > 0 && count <= MOST_SEARCHED && variable->layout.numeric)
        put_least_and_greatest(map, variable);
}

static void add_coordinate(struct listing *listing, struct variable *variable)
{
    if (!variable || variable->is_bare || !is_new(listing, variable))
        return;
    json *map = json_add(listing->coordinates, json_map());
    json_put(map, "dataset", json_text(variable->path));
    put_range(map, variable);
    json_put(map, "units", json_text(units_of_coordinate(variable)));
    if (holds_dates(variable))
        json_put(map, "calendar",
                 json_text(calendar_of(variable) ? calendar_of(variable) : "standard"));
}

static void add_coordinates(struct listing *listing, struct variable *variable)
{
    struct text_list names = related_coordinates(variable);
    struct times times = {0};
    for (int d = 0; d < variable->layout.shape.ndim; d++)
        add_coordinate(listing, axis_dimension(variable, d));
    for (size_t i = 0; i < names.count; i++)
        add_coordinate(listing, related_variable(variable, names.text[i]));
    if (time_variable_find(variable, &times))
        add_coordinate(listing, file_keep(variable->file, times.path));
    listing->time_path = listing->time_path ? listing->time_path : text_copy(times.path);
    times_free(&times);
    text_list_free(&names);
}

static uint64_t stored_bytes(const struct variable *variable)
{
    const struct layout *layout = &variable->layout;
    if (layout->storage == STORAGE_CHUNKED)
        return variable->file->format->chunks->stored_bytes(variable, NULL);
    return layout->is_unwritten || layout->storage == STORAGE_VIRTUAL
               ? 0
               : saturated_product(box_count(&layout->shape), layout->stored_item_bytes);
}

/* A virtual dataset without limit has the shape of what its sources hold. */
static void put_layout(json *map, struct variable *variable)
{
    const struct layout *layout = &variable->layout;
    struct mappings mappings = {0};
    struct error ignored;
    if (layout->storage == STORAGE_VIRTUAL)
        mappings_list(variable, &mappings, &ignored);
    mappings_free(&mappings);
    json_put(map, "dtype", json_text(layout->type_name));
    json_put(map, "shape", json_sizes(layout->shape.size, layout->shape.ndim));
    json *names = json_put(map, "dimensions", json_list());
    for (int d = 0; d < layout->shape.ndim; d++)
        json_add(names, json_text(axis_name(variable, d)));
    json_put(map, "layout", json_text(layout_storage_name(layout)));
    json_put(map, "chunks",
             layout->chunk.ndim ? json_sizes(layout->chunk.size, layout->chunk.ndim) : NULL);
    json *filters = json_put(map, "filters", json_list());
    for (int i = 0; i < layout->filters; i++)
        json_add(filters, json_text(layout->filter[i].name));
    json_put(map, "bytes", json_count(layout_bytes(layout, &layout->shape)));
    json_put(map, "stored_bytes", json_count(stored_bytes(variable)));
}

/* A pattern for a group takes all that lies in it. */
static bool is_chosen(const char *pattern, const char *path)
{
    return !pattern || strcmp(pattern, "/") == 0 || strcmp(pattern, path) == 0 ||
           fnmatch(pattern, path, FNM_LEADING_DIR) == 0;
}

static void add_entry(const struct entry *entry, void *context)
{
    struct listing *listing = context;
    struct variable *variable = entry->variable;
    if (!is_chosen(listing->pattern, entry->path))
        return;
    json *map = json_add(listing->datasets, json_map());
    json_put(map, "dataset", json_text(entry->path));
    json_put(map, "link", json_text(entry->link));
    json_put(map, "readable", json_flag(variable && variable->layout.numeric));
    if (!variable)
        return;
    put_layout(map, variable);
    json_put(map, "units", json_text(units_of_coordinate(variable)));
    json_put(map, "attributes", attributes_record(variable));
    struct variable *group = entry->is_external ? NULL : variable_group(variable);
    add_group(listing, group);
    variable_close(group);
    add_coordinates(listing, variable);
}

static bool add_file(json *list, const char *path, const char *time_path, struct error *error)
{
    struct file *file = file_open(NULL, path, error);
    struct variable *time = file && time_path ? file_keep(file, time_path) : NULL;
    json *map = json_add(list, json_map());
    json_put(map, "file", json_text(path));
    if (time)
        put_range(map, time);
    file_close(file);
    return file != NULL;
}

static bool list_files(json *record, const struct text_list *files, const char *pattern,
                       struct error *error)
{
    struct file *file = file_open(NULL, *files->text, error);
    struct listing listing = {.pattern = pattern};
    json_put(record, "file", json_text(*files->text));
    listing.datasets = json_put(record, "datasets", json_list());
    listing.coordinates = json_put(record, "coordinates", json_list());
    listing.groups = json_put(record, "groups", json_list());
    if (file && is_chosen(pattern, "/"))
        add_group(&listing, file_keep(file, "/"));
    bool ok = file && catalog_walk(file, add_entry, &listing, error) &&
              (!pattern || json_length(listing.datasets) > 0 ||
               FAIL(error, "%s:%s: no dataset matches; cudist ls %s lists them all", *files->text,
                    pattern, *files->text));
    for (size_t i = 0; ok && files->count > 1 && i < files->count; i++)
        ok = add_file(json_within(record, "files", json_list), files->text[i], listing.time_path,
                      error);
    map_free(&listing.seen, NULL);
    free(listing.time_path);
    file_close(file);
    return ok;
}

bool record_listing(json *record, const struct request_input *input, const struct team *team,
                    struct error *error)
{
    const struct team alone = team_alone();
    struct text_list files = {0};
    char *pattern = NULL;
    bool ok = true;
    for (int i = 0; ok && team->rank == 0 && i < input->operands; i++) {
        struct file_set set = {0};
        ok = file_set_find(&set, &alone, input->operand[i], input->lists, error);
        for (size_t k = 0; ok && k < set.paths.count; k++)
            text_list_add(&files, "%s", set.paths.text[k]);
        pattern = pattern ? pattern : text_copy(set.name.dataset);
        file_set_free(&set);
    }
    ok = ok && (files.count == 0 || list_files(record, &files, pattern, error));
    text_list_free(&files);
    free(pattern);
    return team_agree(team, ok, error);
}
