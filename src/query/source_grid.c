#include "src/query/source_grid.h"

#include "src/array/areas.h"
#include "src/cf/sphere.h"
#include "src/core/memory.h"
#include "src/regrid/weights.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static const enum role roles[2] = {ROLE_LATITUDE, ROLE_LONGITUDE};

/* False unless the domain has an axis of its own for each. */
static bool find_rectilinear(const struct domain *domain, int axis[2])
{
    axis[0] = axis[1] = NO_AXIS;
    for (int d = 0; d < domain->shape.ndim; d++) {
        const struct use *use = domain->along[d];
        for (int i = 0; use && i < 2; i++)
            if (use->role[use_axis_along(use, d)] == roles[i] && areas_are_regular(use->input))
                axis[i] = d;
    }
    return axis[0] != NO_AXIS && axis[1] != NO_AXIS;
}

static bool read_selected(const struct use *use, int d, struct cell_edges *cells,
                          struct error *error)
{
    const int own = use_axis_along(use, d);
    const struct pick *pick = &use->view.pick[own];
    struct cell_edges all;
    const bool ok = cell_edges_of_axis(&all, use->input, own, error);
    *cells = cell_edges_new(pick->count);
    cells->doubt = all.doubt;
    for (uint64_t i = 0; ok && i < pick->count; i++) {
        cells->centre[i] = all.centre[pick_index(pick, i)];
        memcpy(cells->edge + 2 * i, all.edge + 2 * pick_index(pick, i), 2 * sizeof *all.edge);
    }
    cell_edges_free(&all);
    return ok && (pick->count > 0 || FAIL(error, "its grid has no cells"));
}

bool source_grid_read_rectilinear(const struct domain *domain, int axis[2],
                                  struct cell_edges cells[2], struct error *error)
{
    if (!find_rectilinear(domain, axis))
        return FAIL(error, "it has no axes of their own for latitudes and longitudes, or a single "
                           "value has selected them away; for any other "
                           "grid, make weights with 'cdo gencon,r360x180 INPUT.nc weights.nc' and "
                           "give them to --map");
    for (int i = 0; i < 2; i++)
        if (!read_selected(domain->along[axis[i]], axis[i], &cells[i], error))
            return false;
    return weights_check_grid(cells, error);
}

/* The latitudes or the longitudes of a grid, along one or both of its axes. */
struct centres {
    const struct use *use;
    struct coordinate coordinate;
};

/* The first use that has auxiliary latitudes and longitudes on one or two of the domain's axes. */
static bool find_auxiliary(const struct domain *domain, int axis[2], struct centres centres[2])
{
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        const struct coordinate *latitudes = &centres[0].coordinate;
        const axis_mask own = areas_axes(use->input);
        int found = 0;
        centres[0].use = centres[1].use = use;
        if (!coordinate_of_role(&centres[0].coordinate, use->input, roles[0]) ||
            !coordinate_of_role(&centres[1].coordinate, use->input, roles[1]) ||
            !coordinates_lie_alike(latitudes, &centres[1].coordinate) ||
            __builtin_popcount(own) > 2)
            continue;
        axis[1] = NO_AXIS;
        for (int d = 0; d < latitudes->shape.ndim; d++)
            if (axis_in(own, latitudes->axis[d]) && use->view.axis[latitudes->axis[d]] != NO_AXIS)
                axis[found++] = use->view.axis[latitudes->axis[d]];
        if (found > 0)
            return true;
    }
    return false;
}

static bool find_centres(const struct domain *domain, int axis[2], struct centres centres[2])
{
    bool has = find_rectilinear(domain, axis);
    for (int i = 0; has && i < 2; i++) {
        const struct use *use = centres[i].use = domain->along[axis[i]];
        has = coordinate_of_dimension(&centres[i].coordinate, use->input,
                                      use_axis_along(use, axis[i]));
    }
    return has || find_auxiliary(domain, axis, centres);
}

/* Along the domain's axis `across`, at position `row` of the grid's other axis. */
static bool read_centres(const struct centres *centres, int across, uint64_t row, uint64_t first,
                         uint64_t count, long double *degrees, struct error *error)
{
    const struct coordinate *coordinate = &centres->coordinate;
    const struct view *seen = &centres->use->view;
    const axis_mask horizontal = areas_axes(centres->use->input);
    struct view view = {.ndim = coordinate->shape.ndim};
    bool varies = false;
    for (int d = 0; d < view.ndim; d++) {
        const int own = coordinate->axis[d];
        const bool runs = seen->axis[own] == across;
        const uint64_t position = axis_in(horizontal, own) && seen->axis[own] != NO_AXIS ? row : 0;
        view.pick[d] =
            runs ? seen->pick[own] : pick_range(pick_index(&seen->pick[own], position), 1);
        view.axis[d] = runs ? 0 : NO_AXIS;
        varies |= runs;
    }
    const struct box one = view_bounds(&view, NULL);
    if (!(varies ? coordinate_numbers_along(coordinate, &view, first, count, degrees, error)
                 : coordinate_numbers(coordinate, &one, degrees, error)))
        return false;
    const long double factor = coordinate_is_in_radians(coordinate) ? 180 / M_PIl : 1;
    for (uint64_t i = count; i-- > 0;)
        degrees[i] = degrees[varies ? i : 0] * factor;
    return true;
}

enum { PIECE = 4096 };

struct compared_centres {
    long double own[2][PIECE], weights[2][PIECE];
};

/* A cell without coordinates is on no grid. */
static bool check_places(const struct compared_centres *at, uint64_t first, uint64_t count,
                         struct error *error)
{
    for (uint64_t i = 0; i < count; i++) {
        if (fabsl(at->own[0][i]) <= 90.001L &&
            !sphere_is_same_place((double)at->own[0][i], (double)at->own[1][i],
                                  (double)at->weights[0][i], (double)at->weights[1][i]))
            return FAIL(error,
                        "its weights are for another grid: its source cell %" PRIu64
                        " lies at lat=%.7Lg lon=%.7Lg, and the input's at lat=%.7Lg lon=%.7Lg",
                        first + i + 1, at->weights[0][i], at->weights[1][i], at->own[0][i],
                        at->own[1][i]);
    }
    return true;
}

static bool check_centres(const struct weight_file *file, const struct centres centres[2],
                          const int axis[2], const struct box *shape, struct error *error)
{
    const uint64_t columns = shape->size[shape->ndim - 1];
    struct compared_centres *at = allocate(1, sizeof *at);
    bool ok = true, has = true;
    for (uint64_t first = 0, count; ok && has && first < box_count(shape); first += count) {
        count = MIN(PIECE, columns - first % columns);
        for (int i = 0; ok && has && i < 2; i++)
            ok = weight_file_read_centres(file, SIDE_SOURCE, roles[i], first, count, at->weights[i],
                                          &has, error) &&
                 read_centres(&centres[i], axis[shape->ndim - 1], first / columns, first % columns,
                              count, at->own[i], error);
        ok = ok && (!has || check_places(at, first, count, error));
    }
    free(at);
    return ok;
}

bool source_grid_match(const struct domain *domain, const struct weight_file *file, int axis[2],
                       struct box *shape, struct error *error)
{
    const struct box *stated = &file->shape[0];
    const int ndim = domain->shape.ndim;
    struct centres centres[2];
    const bool has_centres = find_centres(domain, axis, centres);
    if (!has_centres && (stated->ndim == 0 || ndim == 0))
        return FAIL(error, "neither it nor the input says which axes the source grid has");
    if (!has_centres) {
        const bool has_two = ndim > 1 && domain->shape.size[ndim - 1] != box_count(stated);
        axis[0] = ndim - 1 - has_two;
        axis[1] = has_two ? ndim - 1 : NO_AXIS;
    }
    *shape = (struct box){axis[1] == NO_AXIS ? 1 : 2, {0}, {domain->shape.size[axis[0]]}};
    shape->size[1] = axis[1] == NO_AXIS ? 0 : domain->shape.size[axis[1]];
    if (stated->ndim == shape->ndim ? !box_equal(stated, shape)
                                    : stated->ndim > 0 && box_count(stated) != box_count(shape))
        return FAIL(error,
                    "its weights are for another grid: one of %s cells, where the input has %s",
                    box_describe(stated).text, box_describe(shape).text);
    if (box_count(shape) > MAX_TARGET_CELLS)
        return FAIL(error, "a source grid has at most 2^31 cells");
    return !has_centres || check_centres(file, centres, axis, shape, error);
}
