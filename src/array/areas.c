#include "src/array/areas.h"

#include "src/array/axis.h"
#include "src/array/cell_edges.h"
#include "src/cf/sphere.h"

#include <stdlib.h>
#include <sys/param.h>

static axis_mask axes_of_role(struct input *input, enum role role)
{
    axis_mask axes = 0;
    for (int d = 0; d < input->shape.ndim; d++)
        axes |= (axis_mask)(axis_role(input, d) == role) << d;
    return axes;
}

bool areas_are_regular(struct input *input)
{
    struct coordinate auxiliary;
    return __builtin_popcount(axes_of_role(input, ROLE_LATITUDE)) == 1 &&
           !(coordinate_of_role(&auxiliary, input, ROLE_LATITUDE) && auxiliary.shape.ndim > 1);
}

axis_mask areas_axes(struct input *input)
{
    struct coordinate latitudes;
    axis_mask axes = 0;
    if (areas_are_regular(input))
        return axes_of_role(input, ROLE_LATITUDE) | axes_of_role(input, ROLE_LONGITUDE);
    const bool has = coordinate_of_role(&latitudes, input, ROLE_LATITUDE);
    for (int d = 0; has && d < latitudes.shape.ndim; d++)
        if (latitudes.axis[d] != NO_AXIS && axis_role(input, latitudes.axis[d]) != ROLE_TIME)
            axes |= (axis_mask)1 << latitudes.axis[d];
    return axes;
}

double areas_unit(bool has_longitudes)
{
    return EARTH_RADIUS * EARTH_RADIUS * (has_longitudes ? M_PI / 180 : 2 * M_PI);
}

static double width_between(const long double edge[2], bool are_longitudes)
{
    const double width = (double)fabsl(edge[1] - edge[0]);
    if (are_longitudes)
        return width > 180 && width < 360 ? 360 - width : width;
    return fabs(sphere_sine((double)fmaxl(-90, fminl(edge[1], 90))) -
                sphere_sine((double)fmaxl(-90, fminl(edge[0], 90))));
}

/* Without bounds, a longitude that has come round to the first one again gets no width. */
static bool comes_round(const struct cell_edges *cells, uint64_t index)
{
    const long double *own = cells->edge + 2 * index;
    return !cells->are_stated && fabsl(own[1] - own[0]) * (long double)index > 180 &&
           fabsl(remainderl(cells->centre[index] - cells->centre[0], 360)) <
               fabsl(own[1] - own[0]) / 4;
}

bool areas_widths(struct input *input, int axis, const struct pick *pick, double *widths,
                  struct error *error)
{
    const bool are_longitudes = axis_role(input, axis) == ROLE_LONGITUDE;
    struct cell_edges cells;
    const bool ok = cell_edges_of_axis(&cells, input, axis, error);
    for (uint64_t i = 0; ok && i < pick->count; i++) {
        const uint64_t index = pick_index(pick, i);
        widths[i] = are_longitudes && comes_round(&cells, index)
                        ? 0
                        : width_between(cells.edge + 2 * index, are_longitudes);
    }
    cell_edges_free(&cells);
    return ok || FAIL_WITHIN(error, "area");
}

/* A grid with auxiliary latitudes and longitudes, as rows along its last axis. */
struct mesh {
    struct coordinate centres[2], bounds[2];
    bool has_bounds;
    int row_axis, column_axis; /* of the coordinates; the first may be NO_AXIS */
    uint64_t rows, corners;
};

/* Gives the centres or the corners of some cells of a row. The caller frees them. */
static bool read_row(const struct mesh *mesh, uint64_t row, uint64_t first, uint64_t count,
                     struct direction **points, struct error *error)
{
    const struct coordinate *source = mesh->has_bounds ? mesh->bounds : mesh->centres;
    struct box box = box_flatten(&source->shape, first_axes(mesh->centres->shape.ndim));
    box.start[mesh->column_axis] = first;
    box.size[mesh->column_axis] = count;
    if (mesh->row_axis != NO_AXIS)
        box.start[mesh->row_axis] = row;
    count = box_count(&box);
    long double *degrees = allocate(2 * count, sizeof *degrees);
    const bool ok = coordinate_degrees(&source[0], &mesh->centres[0], &box, degrees, error) &&
                    coordinate_degrees(&source[1], &mesh->centres[1], &box, degrees + count, error);
    *points = allocate(count, sizeof **points);
    for (uint64_t i = 0; ok && i < count; i++)
        (*points)[i] = sphere_direction((double)degrees[i], (double)degrees[count + i]);
    free(degrees);
    return ok;
}

/* The point before (-1), at (0) or after (1) a place in a line. Past its end, that is a mirror
 * image. */
static struct direction neighbour(const struct direction *line, uint64_t count, uint64_t place,
                                  int side)
{
    const bool is_outside = side < 0 ? place == 0 : side > 0 && place + 1 == count;
    return is_outside ? sphere_mirror(line[place - side], line[place]) : line[place + side];
}

/* Each corner is the middle of the four centres around it. */
static double area_among_centres(struct direction *const rows[3], uint64_t row_count, uint64_t row,
                                 uint64_t count, uint64_t column)
{
    struct direction around[3][3], corner[4];
    for (int x = 0; x < 3; x++) {
        struct direction line[3] = {{0, 0, 0}};
        for (uint64_t r = 0; r < row_count; r++)
            line[r] = neighbour(rows[r], count, column, x - 1);
        for (int y = 0; y < 3; y++)
            around[y][x] = neighbour(line, row_count, row, y - 1);
    }
    for (int i = 0; i < 4; i++) {
        const int y = i / 2, x = i == 1 || i == 2;
        corner[i] = sphere_middle((struct direction[]){around[y][x], around[y][x + 1],
                                                       around[y + 1][x], around[y + 1][x + 1]},
                                  4);
    }
    return sphere_polygon_area(corner, 4);
}

/* For the columns that a pick takes, which it reads all at once. */
static bool areas_of_row(const struct mesh *mesh, uint64_t row, const struct pick *columns,
                         double *areas, uint64_t stride, struct error *error)
{
    const struct box span = view_bounds(&(struct view){1, {*columns}, {0}}, NULL);
    const uint64_t margin = !mesh->has_bounds, first = *span.start - MIN(*span.start, margin),
                   count = MIN(*span.start + *span.size + margin,
                               mesh->centres->shape.size[mesh->column_axis]) -
                           first,
                   top = row - MIN(row, margin),
                   row_count = MIN(row + 1 + margin, mesh->rows) - top;
    struct direction *rows[3] = {NULL};
    bool ok = true;
    for (uint64_t r = 0; ok && r < row_count; r++)
        ok = read_row(mesh, top + r, first, count, &rows[r], error);
    for (uint64_t i = 0; ok && i < columns->count; i++) {
        const uint64_t column = pick_index(columns, i) - first;
        areas[i * stride] = mesh->has_bounds
                                ? sphere_polygon_area(*rows + column * mesh->corners, mesh->corners)
                                : area_among_centres(rows, row_count, row - top, count, column);
    }
    for (int r = 0; r < 3; r++)
        free(rows[r]);
    return ok;
}

static bool open_mesh(struct input *input, struct mesh *mesh, struct error *error)
{
    const axis_mask axes = areas_axes(input);
    *mesh = (struct mesh){.row_axis = NO_AXIS, .column_axis = NO_AXIS};
    if (!coordinate_of_role(&mesh->centres[0], input, ROLE_LATITUDE) ||
        !coordinate_of_role(&mesh->centres[1], input, ROLE_LONGITUDE) ||
        !coordinates_lie_alike(&mesh->centres[0], &mesh->centres[1]) ||
        __builtin_popcount(axes) > 2)
        return FAIL(error, "area: it needs latitudes and longitudes on the same one or two axes");
    for (int d = 0; d < mesh->centres->shape.ndim; d++) {
        if (mesh->centres->axis[d] != NO_AXIS && axis_in(axes, mesh->centres->axis[d])) {
            mesh->row_axis = mesh->column_axis;
            mesh->column_axis = d;
        }
    }
    mesh->rows = mesh->row_axis == NO_AXIS ? 1 : mesh->centres->shape.size[mesh->row_axis];
    mesh->has_bounds = coordinate_bounds(input, &mesh->centres[0], &mesh->bounds[0]) &&
                       coordinate_bounds(input, &mesh->centres[1], &mesh->bounds[1]) &&
                       box_equal(&mesh->bounds[0].shape, &mesh->bounds[1].shape);
    mesh->corners = mesh->has_bounds ? mesh->bounds->shape.size[mesh->centres->shape.ndim] : 4;
    return (mesh->has_bounds
                ? mesh->corners >= 3
                : mesh->rows > 1 && mesh->centres->shape.size[mesh->column_axis] > 1) ||
           FAIL(error,
                "area: its latitudes and longitudes have no bounds with three corners or more; "
                "weight by a variable that has the areas");
}

bool areas_of_cells(struct input *input, const struct view *view, bool is_cut, double *areas,
                    struct error *error)
{
    enum { PIECE = 8192 };
    struct mesh mesh;
    if (!open_mesh(input, &mesh, error))
        return false;
    if (is_cut && !mesh.has_bounds)
        return FAIL(error, "area: its grid has no bounds, and the selection has left out its "
                           "neighbours; use area within the reduction");
    const int across = mesh.centres->axis[mesh.column_axis],
              down = mesh.row_axis == NO_AXIS ? NO_AXIS : mesh.centres->axis[mesh.row_axis];
    const struct pick rows = down == NO_AXIS ? pick_range(0, 1) : view->pick[down],
                      *columns = &view->pick[across];
    const bool is_transposed = down != NO_AXIS && view->axis[down] > view->axis[across];
    const uint64_t row_stride = is_transposed ? 1 : columns->count,
                   stride = is_transposed ? rows.count : 1;
    bool ok = true;
    for (uint64_t r = 0; r < rows.count; r++) {
        for (uint64_t c = 0; ok && c < columns->count; c += PIECE) {
            const struct pick piece = pick_part(columns, c, 1, MIN(PIECE, columns->count - c));
            ok = areas_of_row(&mesh, pick_index(&rows, r), &piece,
                              areas + r * row_stride + c * stride, stride, error);
        }
    }
    return ok;
}
