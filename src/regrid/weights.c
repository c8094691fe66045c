#include "src/regrid/weights.h"

#include "src/cf/sphere.h"
#include "src/core/memory.h"
#include "src/regrid/link_table.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

const char *const regrid_method_names[REGRID_METHODS] = {"conservative", "bilinear", "nearest"};

/* Degrees by which edges that are meant to be one may differ in float64, */
static const double ROUNDING = 1e-11;

/* and by which points may in float32. */
static const double COARSE_ROUNDING = 4e-5;

struct extent {
    double low, centre, high;
    uint32_t index;
};

/* The cells of a source along one axis, by rising centre. Longitudes lie from 0 to 360. */
struct line {
    bool is_circle;
    size_t count;
    struct extent *cell;
    double widest;
    double doubt; /* its edges are the target's where they lie so near to those */
};

static struct extent extent_of(const struct cell_edges *cells, uint64_t index, bool is_circle)
{
    const double a = (double)cells->edge[2 * index], b = (double)cells->edge[2 * index + 1];
    struct extent cell = {fmin(a, b), (double)cells->centre[index], fmax(a, b), (uint32_t)index};
    if (!is_circle)
        return (struct extent){fmax(cell.low, -90), cell.centre, fmin(cell.high, 90), cell.index};
    /* Bounds on both sides of the seam have the centre outside them, or on one. */
    const double past = cell.centre - cell.low - 360 * floor((cell.centre - cell.low) / 360);
    if (cell.high - cell.low > 180 && cell.high - cell.low < 360 &&
        !(past > 0 && past < cell.high - cell.low))
        cell = (struct extent){cell.high - 360, cell.centre, cell.low, cell.index};
    cell.centre -= 360 * floor(cell.centre / 360);
    const double turns = 360 * rint(((cell.low + cell.high) / 2 - cell.centre) / 360);
    return (struct extent){cell.low - turns, cell.centre, cell.high - turns, cell.index};
}

static int by_centre(const void *a, const void *b)
{
    const struct extent *x = a, *y = b;
    return x->centre != y->centre ? (x->centre > y->centre) - (x->centre < y->centre)
                                  : (x->index > y->index) - (x->index < y->index);
}

static bool are_one_cell(const struct extent *a, const struct extent *b)
{
    return fabs(remainder(a->centre - b->centre, 360)) <=
           0.01 * fmin(a->high - a->low, b->high - b->low);
}

/* A longitude that comes round again, as 360 after 0, counts once. */
static struct line line_of(const struct cell_edges *cells, const struct cell_edges *target,
                           bool is_circle)
{
    struct line line = {is_circle, 0, allocate(cells->count + 1, sizeof *line.cell), 0,
                        cells->doubt + target->doubt + ROUNDING};
    for (uint64_t i = 0; i < cells->count; i++)
        line.cell[i] = extent_of(cells, i, is_circle);
    qsort(line.cell, cells->count, sizeof *line.cell, by_centre);
    for (uint64_t i = 0; i < cells->count; i++) {
        const struct extent cell = line.cell[i];
        if (line.count > 0 && (are_one_cell(&line.cell[line.count - 1], &cell) ||
                               (is_circle && are_one_cell(line.cell, &cell))))
            continue;
        line.cell[line.count++] = cell;
        line.widest = fmax(line.widest, fmax(cell.high - cell.centre, cell.centre - cell.low));
    }
    return line;
}

/* On a circle, positions go on in both directions. Otherwise it must be one of the line's. */
static struct extent cell_at(const struct line *line, int64_t position)
{
    const int64_t count = (int64_t)MAX(line->count, 1), own = (position % count + count) % count;
    const double turns = 360 * (double)(position - own) / (double)count;
    const struct extent *cell = &line->cell[own];
    return (struct extent){cell->low + turns, cell->centre + turns, cell->high + turns,
                           cell->index};
}

static bool has_cell(const struct line *line, int64_t position)
{
    return line->is_circle || (position >= 0 && position < (int64_t)line->count);
}

/* The position of the first centre that is above a point. */
static int64_t position_above(const struct line *line, double degrees)
{
    const double turns = line->is_circle ? floor(degrees / 360) : 0;
    size_t low = 0;
    for (size_t high = line->count; low < high;) {
        const size_t middle = (low + high) / 2;
        if (line->cell[middle].centre <= degrees - 360 * turns)
            low = middle + 1;
        else
            high = middle;
    }
    return (int64_t)low + (int64_t)turns * (int64_t)line->count;
}

/* Counts the links of a list, and keeps them if it has room. */
struct linker {
    const struct line *line;
    struct map_link *link;
    uint64_t count;
    double degrees; /* of the overlaps */
};

static void add_link(struct linker *linker, struct extent source, double weight)
{
    struct map_link link = {.weight = weight};
    link.index[linker->line->is_circle] = source.index;
    if (linker->link)
        linker->link[linker->count] = link;
    linker->count++;
}

/* The part of a target that a source has. It is empty unless `high` is above `low`. */
static struct extent overlap_of(const struct line *line, struct extent source, struct extent target)
{
    const double doubt =
        fmin(line->doubt, 0.1 * fmin(source.high - source.low, target.high - target.low));
    const struct extent part = {source.low > target.low + doubt ? source.low : target.low, 0,
                                source.high < target.high - doubt ? source.high : target.high,
                                source.index};
    return source.high > target.low + doubt && source.low < target.high - doubt
               ? part
               : (struct extent){0};
}

/* The difference of two sines is taken as a product, which keeps its digits at the poles. */
static void link_overlaps(struct linker *linker, struct extent target)
{
    const struct line *line = linker->line;
    for (int64_t at = position_above(line, target.low - line->widest - ROUNDING);
         has_cell(line, at) && cell_at(line, at).centre <= target.high + line->widest; at++) {
        const struct extent source = overlap_of(line, cell_at(line, at), target);
        const double low = source.low, high = source.high;
        linker->degrees += high - low;
        if (high - low > ROUNDING)
            add_link(linker, source,
                     line->is_circle
                         ? high - low
                         : sphere_sine(90 - fabs(high + low) / 2) * sphere_sine((high - low) / 2));
    }
}

static double step_before(const struct line *line, int64_t position)
{
    return has_cell(line, position) && has_cell(line, position - 1)
               ? cell_at(line, position).centre - cell_at(line, position - 1).centre
               : 0;
}

/* False where the source ends before this position, or has a gap there. */
static bool follows_closely(const struct line *line, int64_t position)
{
    const double step = step_before(line, position);
    return step > 0 &&
           (cell_at(line, position).low - cell_at(line, position - 1).high < 0.01 * step ||
            (line->count > 1 &&
             step < 1.5 * fmax(step_before(line, position - 1), step_before(line, position + 1))));
}

/* Between the last row and a pole that it reaches, that row's values hold. */
static void link_neighbours(struct linker *linker, struct extent target)
{
    const struct line *line = linker->line;
    const int64_t at = position_above(line, target.centre);
    const bool is_between = follows_closely(line, at);
    for (int64_t side = at - 1; side <= at; side++) {
        const struct extent source =
            has_cell(line, side) ? cell_at(line, side) : (struct extent){0};
        const bool is_polar = !line->is_circle && !has_cell(line, side == at ? at - 1 : at) &&
                              (side == at ? -source.low : source.high) >= 90 - COARSE_ROUNDING;
        if (has_cell(line, side) && (is_polar || fabs(source.centre - target.centre) <=
                                                     (is_between ? ROUNDING : COARSE_ROUNDING))) {
            add_link(linker, source, 1);
            return;
        }
    }
    if (!is_between)
        return;
    const struct extent below = cell_at(line, at - 1), above = cell_at(line, at);
    add_link(linker, below, above.centre - target.centre);
    add_link(linker, above, target.centre - below.centre);
}

static bool make_separable(struct sparse_map *map, enum regrid_method method,
                           const struct line line[2], const struct cell_edges target[2],
                           uint64_t budget, struct error *error)
{
    struct open_list list[2] = {{NULL, NULL}, {NULL, NULL}};
    for (int keeps = 0; keeps < 2; keeps++) {
        uint64_t links[2];
        for (int i = 0; i < 2; i++) {
            struct linker linker = {&line[i], list[i].link, 0, 0};
            for (uint64_t t = 0; t < target[i].count; t++) {
                (method == REGRID_BILINEAR ? link_neighbours
                                           : link_overlaps)(&linker, extent_of(&target[i], t, i));
                if (keeps)
                    list[i].start[t + 1] = (uint32_t)linker.count;
            }
            links[i] = linker.count;
        }
        if (!keeps &&
            !link_table_open_separable(map, (uint64_t[]){target[0].count, target[1].count}, links,
                                       budget, list, error))
            return false;
    }
    return true;
}

/* Of two that are as near, the one that the source has first. */
static struct extent nearest_cell(const struct line *line, double degrees)
{
    const int64_t at = position_above(line, degrees);
    if (!has_cell(line, at) || !has_cell(line, at - 1))
        return cell_at(line, has_cell(line, at) ? at : at - 1);
    const struct extent below = cell_at(line, at - 1), above = cell_at(line, at);
    const double lead = (above.centre - degrees) - (degrees - below.centre);
    return lead > ROUNDING || (lead >= -ROUNDING && below.index < above.index) ? below : above;
}

static bool covers(const struct line *line, double degrees)
{
    const struct extent cell = nearest_cell(line, degrees);
    return (degrees >= cell.low - COARSE_ROUNDING && degrees <= cell.high + COARSE_ROUNDING) ||
           follows_closely(line, position_above(line, degrees));
}

/* The nearest point lies on the nearest meridian, but not always at the nearest latitude. So these
 * links are not separable. */
static bool make_nearest(struct sparse_map *map, const struct line line[2],
                         const struct cell_edges target[2], uint64_t budget, struct error *error)
{
    const uint64_t columns = target[1].count, cells = target[0].count * columns;
    struct open_list list;
    uint32_t links = 0;
    if (!link_table_open(map, cells, columns, cells, budget, &list, error))
        return false;
    for (uint64_t i = 0; i < cells; list.start[++i] = links) {
        const double latitude = (double)target[0].centre[i / columns],
                     longitude = (double)target[1].centre[i % columns];
        if (!covers(&line[0], latitude) || !covers(&line[1], longitude))
            continue;
        const struct extent column = nearest_cell(&line[1], longitude),
                            row = nearest_cell(&line[0],
                                               sphere_foot(latitude, longitude - column.centre));
        list.link[links++] = (struct map_link){{row.index, column.index}, 1};
    }
    return true;
}

bool weights_check_grid(const struct cell_edges grid[2], struct error *error)
{
    const long double far = 10 * 360;
    for (int i = 0; i < 2; i++) {
        for (uint64_t k = 0; k < grid[i].count; k++) {
            const long double centre = grid[i].centre[k], *edge = grid[i].edge + 2 * k;
            const char *name = i ? "longitude" : "latitude";
            if (fabsl(centre) > (i ? far : 90.001L))
                return FAIL(error, "it has the %s %Lg", name, centre);
            if (fabsl(edge[0]) > far || fabsl(edge[1] - edge[0]) > 360.001L)
                return FAIL(error, "its %s %Lg has the bounds %Lg and %Lg", name, centre, edge[0],
                            edge[1]);
        }
    }
    return true;
}

bool weights_cover_in_part(const struct cell_edges source[2], const struct cell_edges target[2])
{
    bool does = false;
    for (int i = 0; i < 2; i++) {
        const struct line line = line_of(&source[i], &target[i], i);
        for (uint64_t t = 0; t < target[i].count; t++) {
            const struct extent cell = extent_of(&target[i], t, i);
            struct linker linker = {&line, NULL, 0, 0};
            link_overlaps(&linker, cell);
            does |= linker.count > 0 && linker.degrees < 0.99 * (cell.high - cell.low);
        }
        free(line.cell);
    }
    return does;
}

/* A share is of a target's width, or for bilinear weights of a source's. */
static double share_doubt_of(const struct line *line, const struct cell_edges *cells)
{
    double narrowest = 360;
    for (uint64_t i = 0; i < cells->count; i++) {
        const struct extent cell = extent_of(cells, i, line->is_circle);
        narrowest = cell.high > cell.low ? fmin(narrowest, cell.high - cell.low) : narrowest;
    }
    return 2 * line->doubt / narrowest;
}

bool weights_make(struct sparse_map *map, enum regrid_method method,
                  const struct cell_edges source[2], const struct cell_edges target[2],
                  uint64_t budget, struct error *error)
{
    const struct line line[2] = {line_of(&source[0], &target[0], false),
                                 line_of(&source[1], &target[1], true)};
    const bool ok = method == REGRID_NEAREST
                        ? make_nearest(map, line, target, budget, error)
                        : make_separable(map, method, line, target, budget, error);
    if (ok)
        link_table_finish(map);
    for (int i = 0; i < 2; i++) {
        map->share_doubt +=
            share_doubt_of(&line[i], method == REGRID_BILINEAR ? &source[i] : &target[i]);
        free(line[i].cell);
    }
    return ok && (!link_table_is_empty(map) ||
                  FAIL(error, "no cell of the new grid lies within its own"));
}
