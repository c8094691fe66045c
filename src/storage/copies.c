#include "src/storage/copies.h"

#include "src/storage/attribute.h"
#include "src/storage/catalog.h"
#include "src/storage/companion.h"
#include "src/storage/dataset_reader.h"
#include "src/storage/time_variable.h"

#include <libdeflate.h>
#include <stdlib.h>
#include <string.h>

/* Two checksums of different kinds, so that a change is missed once in some 2^64 times. */
struct digest {
    uint32_t crc, adler;
};

static void add_bytes(struct digest *digest, const void *data, size_t bytes)
{
    digest->crc = libdeflate_crc32(digest->crc, data, bytes);
    digest->adler = libdeflate_adler32(digest->adler, data, bytes);
}

/* Of its units and values, whatever their type, packing and markers. Two doubles hold each. */
static bool add_values(struct digest *digest, const struct companion *variable, struct error *error)
{
    enum { PIECE = 1 << 20 };
    const struct grid pieces = grid_of_slabs(&variable->shape, PIECE);
    long double *values = allocate(box_count(&pieces.first), sizeof *values);
    double(*halves)[2] = allocate(box_count(&pieces.first), sizeof *halves);
    char *units = attribute_text(variable->dataset.id, "units");
    bool ok = true;
    if (units)
        add_bytes(digest, units, strlen(units));
    free(units);
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        const uint64_t count = box_count(&piece);
        ok = companion_numbers(variable, &piece, values, error);
        for (uint64_t k = 0; k < count; k++) {
            halves[k][0] = isnan(values[k]) ? NAN : (double)values[k];
            halves[k][1] = isfinite(values[k]) ? (double)(values[k] - halves[k][0]) : 0;
        }
        add_bytes(digest, halves, count * sizeof *halves);
    }
    free(halves);
    free(values);
    return ok;
}

static bool add_grid(struct digest *digest, const struct companion *variable, struct error *error)
{
    bool ok = true;
    for (int d = 0; ok && d < variable->shape.ndim; d++) {
        struct companion scale;
        struct error ignored;
        ok = !companion_adopt(&scale, dimensions_scale(variable->dataset.id, d), &ignored) ||
             dimensions_is_bare(scale.dataset.id) || !scale.dataset.layout.numeric ||
             add_values(digest, &scale, error);
        companion_close(&scale);
    }
    return ok;
}

/* The one date of its file, or NO_INSTANT. */
static instant lone_time(hid_t variable)
{
    struct times times = {0};
    struct error ignored;
    const instant when =
        time_variable_find_lone(variable, &times) && time_variable_read(variable, &times, &ignored)
            ? *times.value
            : NO_INSTANT;
    times_free(&times);
    return when;
}

struct copy {
    instant time;
    bool is_there;
    struct box shape;
    struct digest digest;
};

static bool look_at(const struct input *input, size_t member, bool with_grid, struct copy *copy,
                    struct error *error)
{
    const struct mapping mapping = input_mapping(input, member, &(struct member){0});
    struct companion variable = {.joined = NO_AXIS};
    struct text_list found = {0};
    *copy = (struct copy){0};
    copy->is_there = mapping_open(&mapping, NULL, &variable.dataset, error);
    variable.shape = copy->shape = variable.dataset.layout.shape;
    variable.encoding.type = variable.dataset.layout.type;
    copy->time = copy->is_there && with_grid ? lone_time(variable.dataset.id) : NO_INSTANT;
    struct error later;
    const bool ok =
        copy->is_there
            ? ((input->options->raw ||
                conventions_read(variable.dataset.id, &variable.encoding, error)) &&
               add_values(&copy->digest, &variable, error) &&
               (!with_grid || add_grid(&copy->digest, &variable, error))) ||
                  FAIL_IN_SOURCE(error, &mapping)
            : catalog_match(mapping.file, mapping.dataset, &found, &later) && found.count == 0;
    companion_close(&variable);
    text_list_free(&found);
    free(mapping.file);
    free(mapping.dataset);
    return ok;
}

bool copies_compare(const struct input *input, const struct team *team, bool with_grid,
                    struct odd_copy *odd, struct error *error)
{
    uint64_t first,
        count = team_share(team, input->members.files.count, &first),
        found = UINT64_MAX; /* twice the first odd member, and 1 more if its shape differs */
    struct copy original, copy;
    bool ok = count == 0 || look_at(input, 0, with_grid, &original, error);
    for (uint64_t i = first + (first == 0); ok && found == UINT64_MAX && i < first + count; i++) {
        ok = look_at(input, i, with_grid, &copy, error);
        if (ok && copy.is_there && !box_equal(&copy.shape, &original.shape))
            found = 2 * i + 1;
        else if (ok && copy.is_there &&
                 (memcmp(&copy.digest, &original.digest, sizeof copy.digest) != 0 ||
                  (copy.time != NO_INSTANT && copy.time == original.time)))
            found = 2 * i;
    }
    team_rest(team);
    if (!team_agree(team, ok, error))
        return false;
    found = team_min(team, found);
    *odd = found == UINT64_MAX ? (struct odd_copy){0} : (struct odd_copy){found / 2, found % 2};
    return true;
}
