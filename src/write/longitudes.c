#include "src/write/longitudes.h"

#include <stdlib.h>

/* A bound may be stored on the other side of the seam, as 359.5 is for a cell at 0. */
static bool shift_bounds(long double centre, const long double stored[2], double shifted[2])
{
    long double near[2];
    for (int side = 0; side < 2; side++)
        near[side] =
            stored[side] +
            (fabsl(stored[side] - centre) > 180 ? 360 * roundl((centre - stored[side]) / 360) : 0);
    shifted[0] = (double)fminl(near[0], near[1]);
    shifted[1] = (double)fmaxl(near[0], near[1]);
    return shifted[0] != stored[0] || shifted[1] != stored[1];
}

bool longitudes_read_shifted(const struct coordinate *longitudes, const struct coordinate *bounds,
                             const struct pick *pick, struct longitudes range, double **values,
                             struct error *error)
{
    const uint64_t count = pick->count;
    long double *centre = allocate(3 * count, sizeof *centre), *edge = centre + count;
    bool ok = coordinate_numbers_along(longitudes, &(struct view){1, {*pick}, {0}}, 0, count,
                                       centre, error),
         changed = false;
    for (int side = 0; ok && bounds && side < 2; side++)
        ok = coordinate_numbers_along(bounds,
                                      &(struct view){2, {*pick, pick_range(side, 1)}, {0, NO_AXIS}},
                                      0, count, edge + side * count, error);
    *values = allocate(2 * count, sizeof **values);
    for (uint64_t i = 0; ok && i < count; i++) {
        const long double shift =
            longitude_shift(range, centre[i], coordinate_value_type(longitudes));
        if (!bounds)
            (*values)[i] = (double)(centre[i] + shift);
        changed |= bounds ? shift_bounds(centre[i] + shift,
                                         (long double[]){edge[i], edge[count + i]}, *values + 2 * i)
                          : shift != 0;
    }
    if (!changed) {
        free(*values);
        *values = NULL;
    }
    free(centre);
    return ok;
}
