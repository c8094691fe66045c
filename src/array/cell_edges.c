#include "src/array/cell_edges.h"

#include "src/array/axis.h"
#include "src/cf/related.h"
#include "src/core/memory.h"
#include "src/format/attribute.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_CORNERS = 64 };

struct cell_edges cell_edges_new(uint64_t count)
{
    long double *numbers = allocate(3 * count + 1, sizeof *numbers);
    return (struct cell_edges){count, numbers, numbers + count, false, 0};
}

void cell_edges_free(struct cell_edges *cells)
{
    free(cells->centre);
    *cells = (struct cell_edges){0};
}

bool coordinate_bounds(const struct input *input, const struct coordinate *of,
                       struct coordinate *bounds)
{
    const char *name = attribute_text(of->variable, "bounds");
    struct variable *alone = name && !input ? related_variable(of->variable, name) : NULL;
    if (alone)
        *bounds = coordinate_of_variable(alone);
    bool has = (alone || (name && input && coordinate_named(bounds, input, name, of))) &&
               bounds->variable->layout.numeric && bounds->shape.ndim == of->shape.ndim + 1 &&
               bounds->shape.size[of->shape.ndim] <= MAX_CORNERS;
    for (int d = 0; has && d < of->shape.ndim; d++)
        has = bounds->shape.size[d] == of->shape.size[d];
    return has;
}

bool coordinate_is_in_radians(const struct coordinate *coordinate)
{
    return attribute_starts_with(coordinate->variable, "units", "rad");
}

bool coordinate_degrees(const struct coordinate *coordinate, const struct coordinate *units_from,
                        const struct box *box, long double *degrees, struct error *error)
{
    const bool in_radians = coordinate_is_in_radians(units_from);
    const bool ok = coordinate_numbers(coordinate, box, degrees, error);
    for (uint64_t i = 0, count = box_count(box); in_radians && i < count; i++)
        degrees[i] *= 180 / M_PIl;
    return ok;
}

static const char *name_of(enum role role)
{
    return role == ROLE_LONGITUDE  ? "longitudes"
           : role == ROLE_LATITUDE ? "latitudes"
                                   : "coordinates";
}

static long double step_between(long double from, long double to, enum role role)
{
    return role == ROLE_LONGITUDE && fabsl(to - from) > 180 ? remainderl(to - from, 360)
                                                            : to - from;
}

static bool are_like_steps(long double a, long double b)
{
    return a / b > 0.3L && a / b < 3.3L;
}

/* The outer edges lie as far beyond their centres as the inner ones do. A row that leaves no room
 * for another before the pole reaches it, as the last of a Gaussian grid does. */
bool cell_edges_from_centres(struct cell_edges *cells, enum role role, struct error *error)
{
    const long double *centre = cells->centre;
    const uint64_t count = cells->count;
    if (count < 2)
        return FAIL(error, "an axis of one cell needs bounds");
    long double before = step_between(centre[0], centre[1], role);
    /* A region that lies across the seam has its two ends in the middle of the axis. */
    bool may_jump = role == ROLE_LONGITUDE &&
                    are_like_steps(step_between(centre[count - 1], centre[0], role), before);
    for (uint64_t i = 0; i < count; i++) {
        long double step = i + 1 < count ? step_between(centre[i], centre[i + 1], role) : before;
        if (!are_like_steps(step, before)) {
            if (!may_jump)
                return FAIL(error, "its %s have no bounds, and their steps jump at %Lg",
                            name_of(role), centre[i]);
            may_jump = false;
            step = before;
        }
        long double *edge = cells->edge + 2 * i;
        edge[0] = centre[i] - before / 2;
        edge[1] = centre[i] + step / 2;
        for (int side = 0; side < 2 && role == ROLE_LATITUDE; side++)
            if (i == (side ? count - 1 : 0) && 90 - fabsl(edge[side]) < 0.4L * fabsl(step))
                edge[side] = copysignl(90, edge[side]);
        before = step;
    }
    return true;
}

/* Numbers with few binary places, such as quarters, are taken to be what was meant. An outer edge
 * has the errors of two centres. */
static double doubt_of(const long double *number, uint64_t count)
{
    long double largest = 0;
    bool are_short = true;
    for (uint64_t i = 0; i < count; i++) {
        if (number[i] != (float)number[i])
            return 0;
        are_short &= number[i] * 1024 == rintl(number[i] * 1024);
        largest = fmaxl(largest, fabsl(number[i]));
    }
    return are_short ? 0 : (double)largest * FLT_EPSILON;
}

bool cell_edges_read(struct cell_edges *cells, const struct input *input,
                     const struct coordinate *centres, enum role role, struct error *error)
{
    const bool are_angles = role == ROLE_LATITUDE || role == ROLE_LONGITUDE;
    struct coordinate bounds;
    *cells = (struct cell_edges){0};
    if (*centres->shape.size > MAX_REORDERED)
        return FAIL(error, "it has over %d %s", MAX_REORDERED, name_of(role));
    *cells = cell_edges_new(*centres->shape.size);
    cells->are_stated = coordinate_bounds(input, centres, &bounds) && bounds.shape.size[1] == 2;
    for (int i = 0; i <= cells->are_stated; i++) {
        const struct coordinate *from = i ? &bounds : centres;
        long double *to = i ? cells->edge : cells->centre;
        if (!(are_angles ? coordinate_degrees(from, centres, &from->shape, to, error)
                         : coordinate_numbers(from, &from->shape, to, error)))
            return false;
    }
    for (uint64_t i = 0; i < 3 * cells->count; i++)
        if (!isfinite(cells->centre[i]))
            return FAIL(error, "some of its %s, or of their bounds, are missing", name_of(role));
    cells->doubt = cells->are_stated ? doubt_of(cells->edge, 2 * cells->count)
                                     : doubt_of(cells->centre, cells->count);
    return true;
}

bool cell_edges_of_axis(struct cell_edges *cells, struct input *input, int axis,
                        struct error *error)
{
    struct coordinate centres;
    *cells = (struct cell_edges){0};
    if (!coordinate_of_dimension(&centres, input, axis) || !centres.variable->layout.numeric ||
        *centres.shape.size != input->shape.size[axis])
        return FAIL(error, "its dimension %s has no coordinate to go by", input->axis_name[axis]);
    const enum role role = axis_role(input, axis);
    return cell_edges_read(cells, input, &centres, role, error) &&
           (cells->are_stated || cell_edges_from_centres(cells, role, error));
}
