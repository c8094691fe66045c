#include "src/storage/input.h"

#include "src/storage/catalog.h"
#include "src/storage/companion.h"
#include "src/storage/file.h"
#include "src/storage/nexus.h"
#include "src/storage/reconcile.h"
#include "src/storage/series.h"

#include <errno.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

const char *const overlap_names[OVERLAP_COUNT] = {NULL, "first", "last"};

static bool is_virtual(const struct input *input)
{
    return !input->series && input->dataset.layout.storage == STORAGE_VIRTUAL;
}

/* A link may lead out of the file that says what the dataset is, so this goes by the path. */
static void look_for_detector(struct input *input, const char *path)
{
    struct error ignored;
    hid_t file = H5I_INVALID_HID;
    input->is_nexus = !input->options->raw && input->dataset.layout.storage != STORAGE_CLASSIC &&
                      file_open(path, NULL, &file, &ignored) && nexus_has_entry(file, input->path);
    input->saturation = input->is_nexus ? nexus_saturation(file, input->path) : INFINITY;
    h5_close(file);
}

static bool open_first(struct input *input, size_t budget, struct error *error)
{
    const char *file = *input->members.files.text, *typed = *input->members.datasets.text,
               *field = NULL;
    hid_t access = sources_following_links(&input->sources);
    bool ok = catalog_open(file, typed, &field, access, &input->dataset.id, error);
    h5_close(access);
    if (!ok && input->members.files.count > 1)
        members_hint_at_skipping(file, typed, error);
    if (!ok)
        return false;
    input->path = text_format("%.*s", field ? (int)(field - 1 - typed) : -1, typed);
    ok = dataset_adopt(&input->dataset, input->dataset.id, field, error);
    input->terms =
        (struct read_terms){input->dataset.layout.type, input->options->library_only, budget};
    if (!ok || (is_virtual(input) &&
                !parts_list(&input->parts, &input->dataset, input->terms.type, error)))
        return FAIL_WITHIN(error, "%s:%s", file, typed);
    look_for_detector(input, file);
    if (!input->options->raw)
        conventions_shape(input->dataset.id, &input->dataset.layout.shape);
    input->shape = input->dataset.layout.shape;
    for (int d = 0; d < input->shape.ndim; d++)
        input->axis_name[d] = dimensions_name(input->dataset.id, d, NULL);
    return true;
}

/* Packed elements that are read raw are not in the units of their values. The bounds of times have
 * the units of those. */
static void read_units(struct input *input)
{
    hid_t id = input->dataset.id,
          times = H5Aexists(id, "units") > 0 ? H5I_INVALID_HID : companion_times_of_bounds(id);
    if (!input->options->raw ||
        (H5Aexists(id, "scale_factor") <= 0 && H5Aexists(id, "add_offset") <= 0))
        input->units = attribute_text(times >= 0 ? times : id, "units");
    h5_close(times);
}

bool input_open(struct input *input, const struct team *team, const struct input_request *request,
                struct error *error)
{
    const struct text_list *files = &request->files->paths;
    input->name.file = text_format("%s", request->files->name.file);
    input->name.dataset = request->dataset ? text_format("%s", request->dataset) : NULL;
    input->options = request->options;
    input->by_name = request->by_name;
    input->met_unwritten = allocate(1, sizeof *input->met_unwritten);
    if (!team_agree(team,
                    request->dataset || catalog_default(*files->text, &input->name.dataset, error),
                    error))
        return false;
    const bool is_pattern = operand_is_pattern(input->name.dataset);
    const int rank = team_first_different(team, &is_pattern, sizeof is_pattern);
    return (rank == 0 ||
            FAIL(error, "%s is not the same file on rank 0 and rank %d", *files->text, rank)) &&
           members_find(&input->members, team, files, input->name.dataset,
                        input->options->skip_absent, error) &&
           team_agree(team, open_first(input, request->budget, error), error);
}

bool input_join(struct input *input, const struct input *leader, const struct team *team,
                struct error *error)
{
    bool ok = series_open(input, leader, team, error);
    if (ok)
        read_units(input);
    return ok;
}

struct mapping input_mapping(const struct input *input, size_t number, const struct member *member)
{
    const char *field = input->dataset.layout.field, *path = input->members.datasets.text[number];
    return (struct mapping){.file = text_format("%s", input->members.files.text[number]),
                            .dataset = text_format("%s", field ? input->path : path),
                            .field = field,
                            .found = true,
                            .bounds = input->shape,
                            .member = member};
}

void input_close(struct input *input)
{
    if (input->cache)
        part_cache_close(input->cache);
    free(input->cache);
    parts_free(&input->parts);
    series_free(input->series);
    times_free(&input->times);
    dataset_close(&input->dataset);
    sources_free(&input->sources);
    operand_free(&input->name);
    for (int d = 0; d < MAX_NDIM; d++)
        free(input->axis_name[d]);
    members_free(&input->members);
    free(input->met_unwritten);
    free(input->units);
    free(input->path);
}

static bool survey(struct input *input, struct error *error)
{
    const bool raw = input->options->raw;
    struct survey found = {input->terms, raw, &input->sources, {0}, false};
    struct traits own;
    if (!sources_add(&input->sources, &input->dataset, error) ||
        !parts_look_at(&input->dataset,
                       input->series ? &input->dataset.layout.shape : &input->region, &input->terms,
                       raw, &own, error))
        return false;
    input->encoding = own.encoding;
    input->valid = own.valid;
    input->valid.highest = fminl(own.valid.highest, input->saturation);
    if (!input->series && !is_virtual(input)) {
        found.needs = own.needs;
        found.has_holes = own.has_holes;
    } else if (!parts_survey(&input->parts, &input->region, &found, &own.encoding, error)) {
        return false;
    }
    if (is_virtual(input))
        input->unmapped = parts_unmapped(&input->parts, &input->region);
    sources_drop_repeats(&input->sources);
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
    if (input->series || is_virtual(input)) {
        input->cache = allocate(1, sizeof *input->cache);
        *input->cache = (struct part_cache){input->terms, index_limit / OPEN_SOURCES, NULL};
        input->needs.shared_bytes += input->needs.decoder.bytes[0] > 0 ? index_limit : 0;
    } else {
        dataset_prepare(&input->dataset, &input->terms, &input->region, index_limit);
        input->needs.shared_bytes += chunks_index_bytes(&input->dataset.chunks);
    }
}

bool input_axis_is_called(const struct input *input, int axis, const char *name)
{
    const int own = axis - input_new_axes(input);
    char *label = own >= 0 ? dimensions_label(input->dataset.id, own) : NULL;
    const bool is = texts_equal(input->axis_name[axis], name) || texts_equal(label, name);
    free(label);
    return is;
}

bool input_axis_is_by_position(const struct input *input, int axis, enum role role)
{
    if (!input->options->by_position)
        return false;
    char *list = text_format("%s", input->options->by_position), *rest = list;
    bool is = !*list;
    for (const char *word; !is && (word = strsep(&rest, ", "));)
        is = input_axis_is_called(input, axis, word) ||
             (role != ROLE_NONE && role_of_name(word) == role);
    free(list);
    return is;
}

bool input_has_times_along(struct input *input, int axis)
{
    struct error ignored;
    bool has = false;
    return input_times(input, &has, &ignored) && has && input->times.axis == axis;
}

bool input_times_are_called(const struct input *input, const char *word)
{
    return times_are_called(&input->times, word) ||
           input_axis_is_called(input, input->times.axis, word);
}

bool input_axis_is_unlimited(const struct input *input, int axis)
{
    const int own = axis - input_new_axes(input);
    if (input->series && input->series->has_times && axis == input->parts.axis)
        return input->axis_name[axis] != NULL;
    return own >= 0 && input->axis_name[axis] && axis_in(input->dataset.layout.unlimited, own);
}

bool input_times(struct input *input, bool *has, struct error *error)
{
    struct times *times = &input->times;
    if (!times->value && !input->lacks_times && time_variable_find(input->dataset.id, times) &&
        times->axis != NO_AXIS) {
        times->axis += input_new_axes(input);
        if (!time_variable_read(input->dataset.id, times, error)) {
            times_free(times);
            return FAIL_IN_INPUT(error, input);
        }
    }
    *has = times->value && times->count >= input->shape.size[times->axis];
    input->lacks_times = !times->value;
    if (input->lacks_times)
        times_free(times);
    return true;
}

bool input_depends_on(const struct input *input, const char *path)
{
    struct stat status;
    struct sources all = {0};
    if (stat(path, &status) < 0)
        return false;
    if (is_virtual(input))
        parts_add_all_files(&input->dataset, &all);
    bool found = sources_include(&input->sources, &status) || sources_include(&all, &status);
    sources_free(&all);
    return found;
}

bool input_identify(const struct input *input, struct input_identity *identity, struct error *error)
{
    enum { SAMPLES = 3, SAMPLE_BYTES = 4096 };
    struct stat status = {0};
    fstat(input->dataset.descriptor, &status);
    /* Whole seconds, since that is all that the clients of some file systems agree on. */
    *identity =
        (struct input_identity){status.st_size, status.st_mtime, input->encoding.type, 0, {0}};
    memcpy(identity->size, input->shape.size, sizeof identity->size);
    for (int i = 0; i < SAMPLES; i++) {
        char sample[SAMPLE_BYTES];
        off_t offset = MAX(status.st_size - SAMPLE_BYTES, 0) / (SAMPLES - 1) * i;
        ssize_t bytes = pread(input->dataset.descriptor, sample, sizeof sample, offset);
        if (bytes < 0)
            return FAIL(error, "%s: %s", input->name.file, strerror(errno));
        identity->sample = libdeflate_crc32((uint32_t)identity->sample, sample, bytes);
    }
    return true;
}
