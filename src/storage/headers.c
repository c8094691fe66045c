#include "src/storage/headers.h"

#include "src/storage/dimensions.h"
#include "src/storage/labels.h"
#include "src/storage/pairing.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

/* A coordinate of the first file that every other must have too. */
struct reference {
    struct companion variable;
    int axis; /* of the dataset, or NO_AXIS for an auxiliary coordinate */
    char *name;
};

struct inspection {
    const struct input *input;
    const char *first_file;
    int joined; /* the dataset's axis for that, or NO_AXIS */
    char *units;
    struct valid_range valid;
    struct reference *reference;
    size_t references;
};

/* Takes over the variable. */
static void add_reference(struct inspection *inspection, struct companion *variable, bool wanted,
                          int axis, const char *name)
{
    if (!wanted) {
        companion_close(variable);
        return;
    }
    inspection->reference = array_with_room(inspection->reference, inspection->references,
                                            sizeof *inspection->reference);
    inspection->reference[inspection->references++] =
        (struct reference){*variable, axis, text_format("%s", name ? name : "an axis")};
}

static void begin_inspection(struct inspection *inspection)
{
    const struct input *input = inspection->input;
    const int new_axes = input_new_axes(input);
    hid_t id = input->dataset.id;
    struct companion variable;
    inspection->joined = new_axes ? NO_AXIS : input->parts.axis;
    inspection->units = attribute_text(id, "units");
    inspection->valid = conventions_valid_range(id, &(struct encoding){.type = input->terms.type});
    for (int d = 0; d < input->dataset.layout.shape.ndim; d++)
        if (d != inspection->joined)
            add_reference(inspection, &variable,
                          labels_open_coordinate(&variable, input, d + new_axes), d,
                          input->axis_name[d + new_axes]);
    char *list = attribute_text(id, "coordinates"), *rest = list;
    for (const char *name; (name = strsep(&rest, " "));) {
        const bool wanted = companion_open(&variable, input, name, NULL) && !variable.input &&
                            variable.shape.ndim > 0 && variable.dataset.layout.numeric &&
                            box_count(&variable.shape) > 0 &&
                            !dimensions_is_scale(variable.dataset.id);
        add_reference(inspection, &variable, wanted, NO_AXIS, name);
    }
    free(list);
}

static void end_inspection(struct inspection *inspection)
{
    for (size_t i = 0; i < inspection->references; i++) {
        companion_close(&inspection->reference[i].variable);
        free(inspection->reference[i].name);
    }
    free(inspection->reference);
    free(inspection->units);
}

/* A coordinate of several axes may be as large as a frame, so only the lines through its middle are
 * compared. */
static bool check_coordinate(const struct inspection *inspection, const struct reference *reference,
                             hid_t dataset, struct error *error)
{
    const struct box shape = labels_value_shape(&reference->variable);
    struct companion own;
    struct error ignored;
    char *doubt = NULL;
    hid_t id = reference->axis == NO_AXIS || labels_are_rows(&reference->variable)
                   ? companion_find(dataset, reference->name)
                   : dimensions_scale(dataset, reference->axis);
    const bool has = companion_adopt(&own, id, &ignored) && !dimensions_is_bare(id);
    for (int along = 0; has && !doubt && along < shape.ndim; along++) {
        struct view line = view_of_shape(&shape);
        for (int d = 0; d < shape.ndim; d++) {
            line.axis[d] = d == along ? 0 : NO_AXIS;
            line.pick[d] = d == along ? line.pick[d] : pick_range(shape.size[d] / 2, 1);
        }
        doubt = pairing_coordinates_doubt((const struct companion *[]){&reference->variable, &own},
                                          (struct view[]){line, line},
                                          reference->axis == NO_AXIS ? along : reference->axis);
    }
    companion_close(&own);
    if (doubt)
        error_set(error, STATUS_FAILED, "its grid is not that of the first file, %s: for %s, %s",
                  inspection->first_file, reference->name, doubt);
    free(doubt);
    return !doubt;
}

static bool check_shape(const struct inspection *inspection, const struct box *shape,
                        struct error *error)
{
    const struct box *first = &inspection->input->dataset.layout.shape;
    bool equal = shape->ndim == first->ndim;
    for (int d = 0; equal && d < shape->ndim; d++)
        equal = d == inspection->joined || shape->size[d] == first->size[d];
    return equal || FAIL(error, "its shape %s does not %s %s in %s", box_describe(shape).text,
                         inspection->joined == NO_AXIS ? "stack with" : "continue",
                         box_describe(first).text, inspection->first_file);
}

static bool check_attributes(const struct inspection *inspection, const struct dataset *dataset,
                             struct header *header, struct error *error)
{
    const struct input_options *options = inspection->input->options;
    const struct valid_range valid =
        conventions_valid_range(dataset->id, &(struct encoding){.type = dataset->layout.type});
    const char *first = inspection->units;
    char *units = attribute_text(dataset->id, "units");
    const bool dates = units && first && units_are_dates(units) && units_are_dates(first);
    bool ok = dates || !units || !first || strcmp(units, first) == 0 ||
              FAIL(error, "its units are %s, but those in %s are %s", units, inspection->first_file,
                   first);
    if (dates)
        header->dates = units;
    else
        free(units);
    return ok &&
           (!options->valid_range ||
            (valid.lowest == inspection->valid.lowest &&
             valid.highest == inspection->valid.highest) ||
            FAIL(error, "its valid range is not that in %s; use --where in place of --valid-range",
                 inspection->first_file));
}

static bool read_times(const struct inspection *inspection, hid_t dataset, struct header *header,
                       struct error *error)
{
    const struct input *input = inspection->input;
    struct times *times = &header->times;
    times->path = input->times.path;
    times->bounds_path = input->times.bounds_path;
    bool ok = times_read(dataset, times, error);
    times->path = times->bounds_path = NULL;
    if (ok && input->options->raw)
        times->count = MIN(times->count, header->length);
    ok = ok && (times->count >= header->length ||
                FAIL(error, "it is longer than its time coordinate %s", input->times.path));
    for (uint64_t i = 0; ok && i < times->count; i++)
        ok = isfinite(times->value[i]) ||
             FAIL(error, "its time coordinate %s has missing values", input->times.path);
    header->length = times->count;
    return ok;
}

static bool inspect_dataset(const struct inspection *inspection, struct dataset *dataset,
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
    header->length = inspection->joined == NO_AXIS ? 1 : layout->shape.size[inspection->joined];
    ok =
        ok && check_shape(inspection, &layout->shape, error) &&
        check_attributes(inspection, dataset, header, error) &&
        parts_look_at(dataset, &layout->shape, &terms, input->options->raw, &member->traits, error);
    for (size_t i = 0; ok && i < inspection->references; i++)
        ok = check_coordinate(inspection, &inspection->reference[i], dataset->id, error);
    return ok && (!input->series->has_times || read_times(inspection, dataset->id, header, error));
}

/* A dataset that a link leads to is in another file than the one named. */
static bool inspect(const struct inspection *inspection, char *file, struct header *header,
                    struct error *error)
{
    const struct input *input = inspection->input;
    const struct mapping mapping = {.file = file,
                                    .dataset = input->path,
                                    .field = input->dataset.layout.field,
                                    .found = true,
                                    .member = &header->member};
    struct dataset dataset = {0};
    struct sources links = {0};
    bool ok =
        mapping_open(&mapping, &links, &dataset, error) &&
        (inspect_dataset(inspection, &dataset, header, error) || FAIL_IN_SOURCE(error, &mapping));
    header->member.needs_own_look |= links.count > 0;
    dataset_close(&dataset);
    sources_free(&links);
    return ok;
}

/* A header travels as itself, and then what each of its pointers leads to, behind its size. */
enum { POINTERS = 5 };

static void pointers_of(struct header *header, void **pointer[POINTERS])
{
    pointer[0] = (void **)&header->dates;
    pointer[1] = (void **)&header->times.units;
    pointer[2] = (void **)&header->times.calendar;
    pointer[3] = (void **)&header->times.value;
    pointer[4] = (void **)&header->times.bounds;
}

static void pack(struct header *header, FILE *stream)
{
    void **pointer[POINTERS];
    pointers_of(header, pointer);
    fwrite(header, sizeof *header, 1, stream);
    for (int i = 0; i < POINTERS; i++) {
        if (!*pointer[i])
            continue;
        const size_t bytes =
            i < 3 ? strlen(*pointer[i]) + 1 : (i - 2) * header->times.count * sizeof(long double);
        fwrite(&bytes, sizeof bytes, 1, stream);
        fwrite(*pointer[i], 1, bytes, stream);
    }
}

static const char *unpack(const char *at, struct header *header)
{
    void **pointer[POINTERS];
    pointers_of(header, pointer);
    memcpy(header, at, sizeof *header);
    at += sizeof *header;
    for (int i = 0; i < POINTERS; i++) {
        size_t bytes;
        if (!*pointer[i])
            continue;
        memcpy(&bytes, at, sizeof bytes);
        *pointer[i] = memcpy(allocate(bytes + 1, 1), at + sizeof bytes, bytes);
        at += sizeof bytes + bytes;
    }
    return at;
}

static void free_header(struct header *header)
{
    times_free(&header->times);
    free(header->dates);
}

bool headers_read(const struct input *input, const struct team *team, const struct text_list *paths,
                  struct header **headers, struct error *error)
{
    struct inspection inspection = {.input = input, .first_file = *paths->text};
    uint64_t first, count = team_share(team, paths->count, &first);
    char *mine;
    size_t bytes;
    FILE *stream = must_have(open_memstream(&mine, &bytes));
    bool ok = true;
    *headers = allocate(paths->count, sizeof **headers);
    begin_inspection(&inspection);
    for (uint64_t i = first; ok && i < first + count; i++) {
        struct header header = {0};
        ok = inspect(&inspection, paths->text[i], &header, error);
        if (ok)
            pack(&header, stream);
        free_header(&header);
    }
    end_inspection(&inspection);
    must_have(fclose(stream) == 0 ? mine : NULL);
    team_rest(team);
    ok = team_agree(team, ok, error);
    char *all = ok ? team_concatenate(team, mine, &bytes) : NULL;
    free(mine);
    const char *at = all;
    for (size_t i = 0; all && i < paths->count; i++) {
        at = unpack(at, &(*headers)[i]);
        if (i < first || i >= first + count)
            sources_make_hearsay(&(*headers)[i].member.traits.status);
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
