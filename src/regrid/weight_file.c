#include "src/regrid/weight_file.h"

#include "src/cf/decoding.h"
#include "src/cf/sphere.h"
#include "src/core/budget.h"
#include "src/core/memory.h"
#include "src/format/attribute.h"
#include "src/regrid/link_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { PIECE = 1 << 15 };

/* Pairs are of the source and the target, or of the latitudes and the longitudes. */
struct weight_names {
    const char *weights, *address[2], *centre[2][2], *corner[2];
};

static const struct weight_names conventions[] = {
    {"/remap_matrix",
     {"/src_address", "/dst_address"},
     {{"/src_grid_center_lat", "/src_grid_center_lon"},
      {"/dst_grid_center_lat", "/dst_grid_center_lon"}},
     {"/dst_grid_corner_lat", "/dst_grid_corner_lon"}},
    {"/S", {"/col", "/row"}, {{"/yc_a", "/xc_a"}, {"/yc_b", "/xc_b"}}, {"/yv_b", "/xv_b"}},
};

/* Null unless it has numbers, along one axis or up to `most`. */
static struct variable *find_numbers(const struct weight_file *file, const char *path, int most)
{
    struct variable *variable = file_keep(file->file, path);
    const int ndim = variable ? variable->layout.shape.ndim : 0;
    return ndim >= 1 && ndim <= most && variable->layout.numeric ? variable : NULL;
}

/* Of an array that may have a second axis, which is taken whole. */
static bool read_rows(struct variable *variable, uint64_t first, uint64_t count,
                      long double *values, struct error *error)
{
    struct box box = variable->layout.shape;
    box.start[0] = first, box.size[0] = count;
    return decode_numbers(variable, &box, values, error);
}

/* The file has the lengths in Fortran's order. A second one of 1 is no axis. */
static bool read_shape(struct weight_file *file, int side, struct error *error)
{
    struct variable *dims = find_numbers(
                        file, side == SIDE_SOURCE ? "/src_grid_dims" : "/dst_grid_dims", 1),
                    *centres = find_numbers(file, file->names->centre[side][0], 1);
    const uint64_t rank = dims ? *dims->layout.shape.size : 0,
                   cells = centres ? *centres->layout.shape.size : 0;
    struct box *shape = &file->shape[side];
    long double length[2] = {1, 1};
    if (rank > 2)
        return FAIL(error, "one of its grids has %" PRIu64 " axes, and not one or two", rank);
    if (rank > 0 && !read_rows(dims, 0, rank, length, error))
        return false;
    if (!(length[0] >= 1 && length[1] >= 1 && length[0] * length[1] <= MAX_TARGET_CELLS) ||
        cells > MAX_TARGET_CELLS)
        return FAIL(error, "each of its grids must have from 1 to 2^31 cells");
    *shape = length[1] > 1 ? (struct box){2, {0}, {(uint64_t)length[1], (uint64_t)length[0]}}
                           : (struct box){rank > 0, {0}, {(uint64_t)length[0]}};
    /* ESMF gives a mesh the lengths (1). */
    if (cells > 0 && box_count(shape) == 1)
        *shape = (struct box){1, {0}, {cells}};
    return !centres || cells == box_count(shape) ||
           FAIL(error, "one of its grids is %s, but has %" PRIu64 " centres",
                box_describe(shape).text, cells);
}

bool weight_file_open(struct weight_file *file, struct open_files *files, const char *path,
                      struct error *error)
{
    *file = (struct weight_file){.file = file_open(files, path, error)};
    for (size_t i = 0; file->file && !file->weights && i < COUNT_OF(conventions); i++) {
        file->names = &conventions[i];
        file->weights = find_numbers(file, file->names->weights, 2);
    }
    if (!file->weights)
        return file->file && FAIL(error, "it has neither SCRIP's remap_matrix nor ESMF's S");
    const struct box *shape = &file->weights->layout.shape;
    file->links = shape->size[0];
    if (shape->ndim == 2 && shape->size[1] != 1)
        return FAIL(
            error,
            "it has %" PRIu64 " weights for each link, as bicubic and second-order methods "
            "do, and cudist applies one; make first-order weights, as with cdo gencon or genbil",
            shape->size[1]);
    if (attribute_starts_with(file_keep(file->file, "/"), "map_method", "Largest"))
        return FAIL(error, "its weights choose the largest area fraction, and are not for a mean");
    for (int side = SIDE_SOURCE; side <= SIDE_TARGET; side++) {
        file->address[side] = find_numbers(file, file->names->address[side], 1);
        if (!file->address[side] || *file->address[side]->layout.shape.size != file->links)
            return FAIL(error, "it lacks %s, with an index for each weight",
                        file->names->address[side] + 1);
        if (!read_shape(file, side, error))
            return false;
    }
    return true;
}

void weight_file_close(struct weight_file *file)
{
    file_close(file->file);
}

static bool read_degrees(struct variable *variable, uint64_t first, uint64_t count,
                         long double *degrees, struct error *error)
{
    const struct box *shape = &variable->layout.shape;
    const bool in_radians = attribute_starts_with(variable, "units", "rad");
    const bool ok = read_rows(variable, first, count, degrees, error);
    for (uint64_t i = 0; in_radians && i < count * (shape->ndim > 1 ? shape->size[1] : 1); i++)
        degrees[i] = target_grid_restore_degrees(degrees[i] * (180 / M_PIl));
    return ok;
}

bool weight_file_read_centres(const struct weight_file *file, enum side side, enum role role,
                              uint64_t first, uint64_t count, long double *degrees, bool *has,
                              struct error *error)
{
    struct variable *centres =
        find_numbers(file, file->names->centre[side][role == ROLE_LONGITUDE], 1);
    *has = centres && *centres->layout.shape.size >= first + count;
    return !*has || read_degrees(centres, first, count, degrees, error);
}

bool weight_file_check_target(const struct weight_file *file, const struct target_grid *grid,
                              struct error *error)
{
    const struct box *stated = &file->shape[SIDE_TARGET];
    const uint64_t cells = box_count(&grid->shape), columns = grid->shape.size[1];
    if (stated->ndim == 2 ? !box_equal(stated, &grid->shape)
                          : stated->ndim == 1 && box_count(stated) != cells)
        return FAIL(error, "its target is %s, and the grid of --to is %s",
                    box_describe(stated).text, box_describe(&grid->shape).text);
    long double *north = allocate(PIECE, 2 * sizeof *north), *east = north + PIECE;
    bool ok = true, has = true;
    for (uint64_t first = 0; ok && has && first < cells; first += PIECE) {
        const uint64_t count = MIN(PIECE, cells - first);
        ok = weight_file_read_centres(file, SIDE_TARGET, ROLE_LATITUDE, first, count, north, &has,
                                      error) &&
             (!has || weight_file_read_centres(file, SIDE_TARGET, ROLE_LONGITUDE, first, count,
                                               east, &has, error));
        for (uint64_t i = 0; ok && has && i < count; i++) {
            const double lat = (double)grid->along[0].centre[(first + i) / columns],
                         lon = (double)grid->along[1].centre[(first + i) % columns];
            ok = sphere_is_same_place(lat, lon, (double)north[i], (double)east[i]) ||
                 FAIL(error,
                      "its weights are for another grid: its target cell %" PRIu64
                      " lies at lat=%.7Lg lon=%.7Lg, and that of --to at lat=%.7g lon=%.7g",
                      first + i + 1, north[i], east[i], lat, lon);
        }
    }
    free(north);
    return ok;
}

static bool read_all_degrees(struct variable *variable, uint64_t per_row, double **degrees,
                             struct error *error)
{
    const uint64_t rows = *variable->layout.shape.size, most = MAX(PIECE / per_row, 1);
    long double *piece = allocate(most * per_row, sizeof *piece);
    bool ok = true;
    *degrees = allocate(rows * per_row, sizeof **degrees);
    for (uint64_t first = 0; ok && first < rows; first += most) {
        const uint64_t count = MIN(most, rows - first);
        ok = read_degrees(variable, first, count, piece, error);
        for (uint64_t i = 0; i < count * per_row; i++)
            (*degrees)[first * per_row + i] = (double)piece[i];
    }
    free(piece);
    return ok;
}

bool weight_file_read_target(const struct weight_file *file, uint64_t budget,
                             struct target_grid *grid, struct error *error)
{
    struct variable *centres[2], *corners[2];
    grid->shape = file->shape[SIDE_TARGET];
    const uint64_t cells = box_count(&grid->shape);
    for (int i = 0; i < 2; i++) {
        centres[i] = find_numbers(file, file->names->centre[SIDE_TARGET][i], 1);
        corners[i] = find_numbers(file, file->names->corner[i], 2);
        if (!centres[i] || *centres[i]->layout.shape.size != cells)
            return FAIL(error,
                        "it does not have its target's coordinates; name that grid with --to");
    }
    const struct box *shape = corners[0] ? &corners[0]->layout.shape : NULL;
    if (shape && corners[1] && box_equal(shape, &corners[1]->layout.shape) && shape->ndim == 2 &&
        shape->size[0] == cells && shape->size[1] >= 3)
        grid->corners = shape->size[1];
    const uint64_t bytes = saturated_product(2 * sizeof(double) * cells, 1 + grid->corners);
    if (bytes > budget_share(budget, SHARE_HELD_ARRAYS))
        return FAIL(
            error,
            "its target's coordinates take %s, and may have a quarter of the memory budget; "
            "they need --memory %" PRIu64 "M",
            text_size(bytes).text, 4 * divide_up(bytes, MIB));
    for (int i = 0; i < 2; i++)
        if (!read_all_degrees(centres[i], 1, &grid->centre[i], error) ||
            (grid->corners > 0 &&
             !read_all_degrees(corners[i], grid->corners, &grid->corner[i], error)))
            return false;
    target_grid_simplify(grid);
    return true;
}

struct link_piece {
    long double weight[PIECE], address[2][PIECE];
};

static bool read_piece(const struct weight_file *file, uint64_t first, uint64_t count,
                       const uint64_t cells[2], struct link_piece *piece, struct error *error)
{
    if (!read_rows(file->weights, first, count, piece->weight, error))
        return false;
    for (uint64_t i = 0; i < count; i++)
        if (!isfinite((double)piece->weight[i]))
            return FAIL(error, "the weight of link %" PRIu64 " is not a finite number",
                        first + i + 1);
    for (int side = SIDE_SOURCE; side <= SIDE_TARGET; side++) {
        if (!read_rows(file->address[side], first, count, piece->address[side], error))
            return false;
        for (uint64_t i = 0; i < count; i++) {
            const long double index = piece->address[side][i];
            if (!(index >= 1 && index <= cells[side] && index == (uint32_t)index))
                return FAIL(error,
                            "link %" PRIu64
                            " has %.15Lg in %s, which is out of the range 1 to %" PRIu64,
                            first + i + 1, index, file->names->address[side] + 1, cells[side]);
        }
    }
    return true;
}

/* The first round counts each target's links, and the second puts them in their places. Until then
 * a target's own entry in `start` is one further on, and tells where its next link goes. */
bool weight_file_read_links(const struct weight_file *file, const struct box *source,
                            const struct box *target, uint64_t budget, struct sparse_map *map,
                            struct error *error)
{
    const uint64_t cells[2] = {box_count(source), box_count(target)},
                   columns = source->ndim == 2 ? source->size[1] : 1;
    struct open_list list;
    if (!link_table_open(map, cells[SIDE_TARGET], target->ndim == 2 ? target->size[1] : 1,
                         file->links, budget, &list, error))
        return false;
    struct link_piece *piece = allocate(1, sizeof *piece);
    bool ok = true;
    for (int places = 0; ok && places < 2; places++) {
        for (uint64_t first = 0; ok && first < file->links; first += PIECE) {
            const uint64_t count = MIN(PIECE, file->links - first);
            ok = read_piece(file, first, count, cells, piece, error);
            for (uint64_t i = 0; ok && i < count; i++) {
                const uint64_t from = (uint64_t)piece->address[SIDE_SOURCE][i] - 1;
                const struct map_link link = {
                    {(uint32_t)(from / columns), (uint32_t)(from % columns)},
                    (double)piece->weight[i]};
                uint32_t *next = &list.start[(uint64_t)piece->address[SIDE_TARGET][i]];
                ok = *next < file->links || link.weight == 0 ||
                     FAIL(error, "it changed while it was read");
                if (ok && places && link.weight != 0)
                    list.link[*next] = link;
                *next += link.weight != 0;
            }
        }
        for (uint32_t t = 0, before = 0, own; !places && t < cells[SIDE_TARGET];
             t++, before += own) {
            own = list.start[t + 1];
            list.start[t + 1] = before;
        }
    }
    free(piece);
    if (ok)
        link_table_finish(map);
    return ok;
}
