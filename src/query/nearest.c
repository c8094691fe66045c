#include "src/query/nearest.h"

#include "src/cf/sphere.h"

#include <stdlib.h>

struct grid_reader {
    const struct coordinate *coordinate;
    struct view view; /* what the use sees of them */
    struct box shape; /* of that */
};

static bool read_numbers(void *coordinate, const struct box *box, void *data, struct error *error)
{
    return coordinate_numbers(coordinate, box, data, error);
}

/* Gives the latitudes of a box, and after them its longitudes. The caller frees them. */
static bool read_box(const struct grid_reader *grid, const struct box *box, long double **degrees,
                     struct error *error)
{
    enum { UNIT = 8192 };
    const size_t item = sizeof **degrees;
    struct view_source source = {item, view_unit(&grid->view, &grid->coordinate->shape, item, UNIT),
                                 allocate(UNIT, item), read_numbers, NULL};
    bool ok = true;
    *degrees = allocate(2 * box_count(box), item);
    for (int i = 0; ok && i < 2; i++) {
        source.context = (void *)&grid->coordinate[i];
        ok = view_read(&grid->view, box, &source, *degrees + i * box_count(box), error);
    }
    free(source.scratch);
    return ok;
}

/* The first of those that are nearest. `best` starts without axes. */
static bool search(const struct grid_reader *grid, struct direction target, struct box *best,
                   struct nearest_point *point, struct error *error)
{
    const struct grid pieces = grid_of_slabs(&grid->shape, 1 << 16);
    double least = INFINITY;
    bool ok = true;
    for (uint64_t p = 0; ok && p < pieces.count; p++) {
        const struct box piece = grid_box(&pieces, p);
        const struct grid elements = grid_of_slabs(&piece, 1);
        long double *degrees;
        ok = read_box(grid, &piece, &degrees, error);
        for (uint64_t i = 0; ok && i < elements.count; i++) {
            const double latitude = (double)degrees[i],
                         longitude = (double)degrees[elements.count + i],
                         chord = sphere_chord(target, sphere_direction(latitude, longitude));
            if (chord < least) {
                least = chord;
                *best = grid_box(&elements, i);
                point->latitude = latitude;
                point->longitude = longitude;
            }
        }
        free(degrees);
    }
    point->kilometres = sphere_metres(least) / 1000;
    return ok && (best->ndim > 0 || FAIL(error, "its grid has no latitudes and longitudes"));
}

/* The distance from a point to the furthest of its neighbours. */
static bool find_spacing(const struct grid_reader *grid, struct box around,
                         const struct nearest_point *point, double *kilometres, struct error *error)
{
    const struct direction centre = sphere_direction(point->latitude, point->longitude);
    long double *degrees;
    for (int d = 0; d < around.ndim; d++) {
        around.size[d] = 2 + (around.start[d] > 0);
        around.start[d] -= around.start[d] > 0;
    }
    around = box_intersect(&around, &grid->shape);
    const bool ok = read_box(grid, &around, &degrees, error);
    *kilometres = 0;
    for (uint64_t i = 0, count = box_count(&around); ok && i < count; i++)
        *kilometres =
            fmax(*kilometres,
                 sphere_metres(sphere_chord(
                     centre, sphere_direction((double)degrees[i], (double)degrees[count + i]))) /
                     1000);
    free(degrees);
    return ok;
}

bool nearest_find(const struct use *use, const struct coordinate coordinate[2],
                  const double wanted[2], struct nearest_point *point, struct error *error)
{
    struct grid_reader grid = {coordinate, view_of_shape(&coordinate->shape), coordinate->shape};
    struct box best = {0};
    double spacing = 0;
    *point = (struct nearest_point){0};
    for (int d = 0; d < grid.shape.ndim; d++) {
        grid.view.pick[d] = use->view.pick[coordinate->axis[d]];
        grid.shape.size[d] = grid.view.pick[d].count;
    }
    if (!search(&grid, sphere_direction(wanted[0], wanted[1]), &best, point, error) ||
        (best.ndim > 1 && !find_spacing(&grid, best, point, &spacing, error)))
        return false;
    for (int d = 0; d < best.ndim; d++) {
        point->axes |= (axis_mask)1 << coordinate->axis[d];
        point->position[coordinate->axis[d]] = best.start[d];
    }
    return spacing == 0 || point->kilometres <= spacing ||
           FAIL(error,
                "that lies outside its grid, whose nearest point is %.0f km away, at %.7g, %.7g",
                point->kilometres, point->latitude, point->longitude);
}
