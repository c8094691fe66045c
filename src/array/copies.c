#include "src/array/copies.h"

#include "src/array/catalog.h"
#include "src/cf/decoding.h"
#include "src/cf/time_variable.h"
#include "src/format/file.h"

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
static bool add_values(struct digest *digest, struct variable *variable, struct error *error)
{
    enum { PIECE = 1 << 20 };
    const struct grid pieces = grid_of_slabs(&variable->layout.shape, PIECE);
    long double *values = allocate(box_count(&pieces.first), sizeof *values);
    double(*halves)[2] = allocate(box_count(&pieces.first), sizeof *halves);
    const char *units = attribute_text(variable, "units");
    bool ok = true;
    if (units)
        add_bytes(digest, units, strlen(units));

    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        const uint64_t count = box_count(&piece);
        ok = decode_numbers(variable, &piece, values, error);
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

static bool add_grid(struct digest *digest, struct variable *variable, struct error *error)
{
    bool ok = true;
    for (int d = 0; ok && d < variable->layout.shape.ndim; d++) {
        struct variable *dimension = axis_dimension(variable, d);
        ok = !dimension || dimension->is_bare || !dimension->layout.numeric ||
             add_values(digest, dimension, error);
    }
    return ok;
}

/* The one date of its file, or NO_INSTANT. */
static instant lone_time(struct variable *variable)
{
    struct times times = {0};
    struct error ignored;
    const instant when =
        time_variable_find_lone(variable, &times) && time_variable_read(variable, &times, &ignored)
            ? times_at(&times, 0)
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
    struct variable *variable = mapping_open(&mapping, error);
    *copy =
        (struct copy){variable && with_grid ? lone_time(variable) : NO_INSTANT, variable != NULL,
                      .shape = variable ? variable->layout.shape : input->shape};
    const bool ok = variable ? (add_values(&copy->digest, variable, error) &&
                                (!with_grid || add_grid(&copy->digest, variable, error))) ||
                                   FAIL_IN_SOURCE(error, &mapping)
                             : catalog_lacks(mapping.file, mapping.dataset);
    variable_close(variable);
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
