#include "src/regrid/target_grid.h"

#include "src/array/axis.h"
#include "src/array/catalog.h"
#include "src/array/operand.h"
#include "src/cf/related.h"
#include "src/format/axes.h"
#include "src/regrid/weights.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const enum role roles[2] = {ROLE_LATITUDE, ROLE_LONGITUDE};

/* The longitudes come first in the text. */
static bool read_pair(const char *text, double number[2])
{
    char *end;
    const size_t first = strspn(text, "0123456789."),
                 second = text[first] == 'x' ? strspn(text + first + 1, "0123456789.") : 0;
    if (first == 0 || second == 0 || text[first + 1 + second])
        return false;
    /* strtod would take "0x1" for one number. */
    char *copy = text_format("%.*s", (int)first, text);
    number[1] = strtod(copy, &end);
    const bool is_number = !*end;
    free(copy);
    number[0] = strtod(text + first + 1, &end);
    return is_number && !*end;
}

/* True for steps such as "1x1" and for "r360x180", which name no file. */
static bool is_spelled_out(const char *text)
{
    double ignored[2];
    return read_pair(text + (*text == 'r'), ignored);
}

/* `steps` of them span the range. The first cell starts with that, or is centred on its start. Each
 * number is the double nearest to its exact value. */
static struct cell_edges even_cells(uint64_t count, uint64_t steps, double start, double range,
                                    bool is_centred)
{
    struct cell_edges cells = cell_edges_new(count);
    for (uint64_t i = 0; i < count; i++) {
        long double *const place[] = {&cells.edge[2 * i], &cells.centre[i], &cells.edge[2 * i + 1]};
        for (int k = 0; k < 3; k++) {
            const double halves = 2 * (double)i + k - is_centred, all = 2 * (double)steps;
            const double degrees = (start * all + range * halves) / all;
            *place[k] = range == 180 ? fmax(-90, fmin(degrees, 90)) : degrees;
        }
    }
    return cells;
}

/* As in CDO, r360x180 has a longitude at 0, and an odd number of latitudes includes the poles. */
static bool spell_out(struct target_grid *grid, const char *text, struct error *error)
{
    const bool has_counts = *text == 'r';
    double number[2] = {0, 0};
    read_pair(text + has_counts, number);
    for (int i = 0; i < 2; i++) {
        const double range = i ? 360 : 180, count = has_counts ? number[i] : range / number[i];
        if (!(count <= MAX_REORDERED))
            return FAIL_USAGE(error, "a grid has at most %d cells along an axis", MAX_REORDERED);
        if (count < 1 || fabs(count - rint(count)) > (has_counts ? 0 : 1e-4 * count) ||
            fabs(count - rint(count)) > 0.1)
            return has_counts ? FAIL_USAGE(error, "give two numbers of cells, as in r360x180")
                              : FAIL_USAGE(error, "steps of %g degrees do not add up to %g",
                                           number[i], range);
        grid->shape.size[i] = (uint64_t)rint(count);
    }
    const uint64_t rows = grid->shape.size[0], columns = grid->shape.size[1];
    if (!has_counts && rows * columns == 1)
        return FAIL_USAGE(
            error, "these are steps in degrees, and leave one cell; for so many cells, write r%s",
            text);
    const bool has_poles = has_counts && rows % 2 == 1 && rows > 1;
    grid->along[0] = even_cells(rows, rows - has_poles, -90, 180, has_poles);
    grid->along[1] = even_cells(columns, columns, 0, 360, has_counts);
    return true;
}

/* Sets the coordinates of a variable's dimensions that have the two roles. */
static void find_in_variable(struct variable *variable, struct variable *found[2])
{
    for (int d = 0; d < variable->layout.shape.ndim; d++) {
        struct variable *dimension = axis_dimension(variable, d);
        for (int i = 0; i < 2 && dimension && !dimension->is_bare; i++)
            if (dimension->layout.shape.ndim == 1 && dimension->layout.numeric &&
                role_of_variable(dimension, basename(dimension->path)) == roles[i])
                found[i] = file_keep(dimension->file, dimension->path);
    }
}

/* A file that only describes a grid has no variable on it. */
static bool find_in_file(struct file *file, struct variable *found[2], struct error *error)
{
    struct text_list paths = {0};
    bool ok = catalog_list(file, CATALOG_NUMERIC, &paths, error);
    for (size_t k = 0; ok && k < paths.count; k++) {
        struct variable *variable = variable_open(file, paths.text[k], NULL, NULL);
        for (int i = 0; ok && variable && i < 2; i++) {
            if (!variable->is_dimension || variable->is_bare || variable->layout.shape.ndim != 1 ||
                role_of_variable(variable, basename(variable->path)) != roles[i])
                continue;
            ok = !found[i] ||
                 FAIL(error, "it has several grids; name a variable, as in %s:NAME", file->path);
            found[i] = file_keep(file, paths.text[k]);
        }
        variable_close(variable);
    }
    text_list_free(&paths);
    return ok;
}

static bool read_axes(struct target_grid *grid, struct variable *const found[2], bool needs_edges,
                      struct error *error)
{
    if (!found[0] || !found[1])
        return FAIL(error, "it has no latitudes and longitudes as dimensions of their own; for any "
                           "other grid, make weights with 'cdo gencon,GRID.nc INPUT.nc weights.nc' "
                           "and give them to --map");
    for (int i = 0; i < 2; i++) {
        const struct coordinate centres = coordinate_of_variable(found[i]);
        if (!cell_edges_read(&grid->along[i], NULL, &centres, roles[i], error))
            return false;
        grid->lacks_edges |= !grid->along[i].are_stated &&
                             !cell_edges_from_centres(&grid->along[i], roles[i], error);
        if (grid->lacks_edges && needs_edges)
            return false;
        grid->shape.size[i] = grid->along[i].count;
        grid->name[i] = text_copy(basename(found[i]->path));
        grid->is_float32[i] = coordinate_value_type(&centres) == DTYPE_FLOAT32;
    }
    return box_count(&grid->shape) > 0 || FAIL(error, "its grid has no cells");
}

static bool read_file(struct target_grid *grid, const char *text, bool needs_edges,
                      struct open_files *files, struct error *error)
{
    struct operand name = operand_input(text);
    struct file *file = file_open(files, name.file, error);
    struct variable *variable =
                        file && name.dataset ? catalog_open(file, name.dataset, error) : NULL,
                    *found[2] = {NULL, NULL};
    if (variable)
        find_in_variable(variable, found);
    const bool ok = (variable || (file && !name.dataset && find_in_file(file, found, error))) &&
                    read_axes(grid, found, needs_edges, error);
    if (operand_naming(text) != NAMES_FILE)
        error_set(error, STATUS_FAILED,
                  "that is no file, nor steps in degrees such as 1x1, nor counts such as r360x180");
    variable_close(variable);
    file_close(file);
    operand_free(&name);
    return ok;
}

bool target_grid_find(struct target_grid *grid, const char *text, bool needs_edges,
                      struct open_files *files, struct error *error)
{
    grid->shape.ndim = 2;
    grid->is_rectilinear = true;
    return ((is_spelled_out(text) ? spell_out(grid, text, error)
                                  : read_file(grid, text, needs_edges, files, error)) &&
            weights_check_grid(grid->along, error) &&
            (box_count(&grid->shape) <= MAX_TARGET_CELLS ||
             FAIL_USAGE(error, "a grid has at most 2^31 cells"))) ||
           FAIL_WITHIN(error, "--to %s", text);
}

/* The outermost corners of a cell. Longitudes are taken on its own side of the seam. */
static void edges_from_corners(const double *corner, uint64_t corners, enum role role,
                               long double centre, long double edge[2])
{
    edge[0] = edge[1] = centre;
    for (uint64_t k = 0; k < corners; k++) {
        const long double own =
            corner[k] - (role == ROLE_LONGITUDE ? 360 * rintl((corner[k] - centre) / 360) : 0);
        edge[0] = fminl(edge[0], own);
        edge[1] = fmaxl(edge[1], own);
    }
}

long double target_grid_restore_degrees(long double degrees)
{
    const double likely[] = {(double)rintl(degrees * 1e6L) / 1e6, (float)degrees,
                             (double)rintl(degrees * 1e10L) / 1e10};
    for (size_t i = 0; i < COUNT_OF(likely); i++)
        if (fabsl(likely[i] - degrees) < 3e-13L)
            return likely[i];
    return degrees;
}

/* Weight files have their longitudes from 0 to 360, even where a grid lies across that seam. */
static void make_rise(struct cell_edges *longitudes)
{
    long double *centre = longitudes->centre;
    for (uint64_t i = 1; i < longitudes->count; i++)
        if (centre[i] < centre[i - 1] - 180)
            for (uint64_t k = 0; k < i; k++)
                centre[k] = target_grid_restore_degrees(centre[k] - 360);
}

void target_grid_simplify(struct target_grid *grid)
{
    const uint64_t columns = grid->shape.size[1];
    bool is = grid->shape.ndim == 2;
    for (uint64_t i = 0; is && i < box_count(&grid->shape); i++)
        is = grid->centre[0][i] == grid->centre[0][i - i % columns] &&
             grid->centre[1][i] == grid->centre[1][i % columns];
    grid->is_rectilinear = is;
    for (int i = 0; is && i < 2; i++) {
        struct cell_edges *cells = &grid->along[i];
        const uint64_t stride = i ? 1 : columns;
        struct error ignored;
        *cells = cell_edges_new(grid->shape.size[i]);
        for (uint64_t k = 0; k < cells->count; k++)
            cells->centre[k] = grid->centre[i][k * stride];
        if (roles[i] == ROLE_LONGITUDE)
            make_rise(cells);
        for (uint64_t k = 0; grid->corners > 0 && k < cells->count; k++)
            edges_from_corners(grid->corner[i] + k * stride * grid->corners, grid->corners,
                               roles[i], cells->centre[k], cells->edge + 2 * k);
        grid->lacks_edges |=
            grid->corners == 0 && !cell_edges_from_centres(cells, roles[i], &ignored);
        free(grid->centre[i]);
        free(grid->corner[i]);
        grid->centre[i] = grid->corner[i] = NULL;
    }
}

void target_grid_free(struct target_grid *grid)
{
    for (int i = 0; i < 2; i++) {
        cell_edges_free(&grid->along[i]);
        free(grid->name[i]);
        free(grid->centre[i]);
        free(grid->corner[i]);
    }
}
