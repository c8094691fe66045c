#include "src/query/coarsening.h"

#include "src/array/cell_edges.h"
#include "src/cf/durations.h"
#include "src/core/budget.h"
#include "src/core/memory.h"

#include <inttypes.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

static bool take_block(struct query *query, int d, uint64_t block, struct error *error)
{
    struct sparse_map *map = &query->computation->map;
    const uint64_t length = query->domain.shape.size[d];
    if (map->block[d] != 0)
        return FAIL_USAGE(error, "--coarsen names an axis twice");
    map->block[d] = MIN(block, MAX(length, 1));
    if (block == 1)
        return true;
    if (axis_in(query->reduced, d))
        return FAIL_USAGE(error,
                          "--coarsen: %s reduces that axis already, so it cannot have blocks",
                          d == query->grouped ? "--by" : "--axis");
    map->axes |= (axis_mask)1 << d;
    map->targets[d] = divide_up(length, map->block[d]);
    return true;
}

static bool take_blocks(struct query *query, struct error *error)
{
    const char *text = query->request->map.blocks;
    const bool has_names = strchr(text, '=') != NULL;
    struct text_list items = text_words(text, ", ");
    bool ok = (has_names || items.count == (size_t)query->domain.shape.ndim ||
               FAIL_USAGE(error,
                          "--coarsen %s does not have the axes of the input, which is %s; give a "
                          "length for each, or names as in time=10",
                          text, box_describe(&query->domain.shape).text));
    for (size_t i = 0; ok && i < items.count; i++) {
        char *rest = items.text[i], *name = has_names ? strsep(&rest, "=") : NULL;
        int axis = (int)i;
        uint64_t block;
        ok = (rest || FAIL_USAGE(error, "--coarsen %s: name every axis or none", text)) &&
             (parse_count(rest, 1, INT64_MAX, &block, error) || FAIL_WITHIN(error, "--coarsen")) &&
             (!name || domain_find_axis(&query->domain, "--coarsen", name, &axis, error)) &&
             take_block(query, axis, block, error);
    }
    text_list_free(&items);
    return ok;
}

/* The numbers along an axis as a use sees them, which are read in pieces. */
struct line {
    const struct use *use;
    int own;
    struct coordinate coordinate;
    struct cell_edges cells; /* none if they cannot be told */
    long double piece[4096];
};

/* Gives a position's centre and its two edges, for one position after the other. */
static bool read_cell(struct line *line, uint64_t position, long double cell[3],
                      struct error *error)
{
    const struct pick *pick = &line->use->view.pick[line->own];
    const uint64_t index = pick_index(pick, position), place = position % COUNT_OF(line->piece);
    if (place == 0 && !coordinate_numbers_along(
                          &line->coordinate, &(struct view){1, {*pick}, {0}}, position,
                          MIN(COUNT_OF(line->piece), pick->count - position), line->piece, error))
        return false;
    cell[0] = cell[1] = cell[2] = line->piece[place];
    if (line->cells.count > 0 && line->cells.centre[index] == cell[0])
        memcpy(cell + 1, line->cells.edge + 2 * index, 2 * sizeof *cell);
    return true;
}

/* A longitude is moved by whole turns: as --sel has moved it, and then next to the one before. */
static void unwrap(const struct line *line, const long double *before, long double cell[3])
{
    if (before)
        cell[0] -= 360 * rintl((cell[0] - *before) / 360);
    else if (axis_in(line->use->shifted, line->own))
        cell[0] += longitude_shift(line->use->longitudes, cell[0],
                                   coordinate_value_type(&line->coordinate));
    for (int k = 1; k < 3; k++)
        cell[k] -= 360 * rintl((cell[k] - cell[0]) / 360);
}

/* Each of these two gives the mean of some positions, and their span. */
static bool describe_numbers(struct line *line, uint64_t first, uint64_t count, double *mean,
                             double span[2], struct error *error)
{
    long double cell[3], before = 0, sum = 0;
    span[0] = INFINITY, span[1] = -INFINITY;
    for (uint64_t i = 0; i < count; before = cell[0], i++) {
        if (!read_cell(line, first + i, cell, error))
            return false;
        if (line->use->role[line->own] == ROLE_LONGITUDE)
            unwrap(line, i > 0 ? &before : NULL, cell);
        sum += cell[0];
        span[0] = fmin(span[0], (double)fminl(cell[1], cell[2]));
        span[1] = fmax(span[1], (double)fmaxl(cell[1], cell[2]));
    }
    *mean = (double)(sum / (long double)count);
    return true;
}

/* The sum of the times could overflow, so each is divided first. */
static void describe_times(const struct times *times, const struct step_rule *rule,
                           struct pick pick, double *mean, double span[2])
{
    instant quotients = 0, rests = 0, earliest = LATEST_INSTANT, latest = -LATEST_INSTANT;
    bool is_missing = false;
    for (uint64_t i = 0; i < pick.count; i++) {
        const uint64_t index = pick_index(&pick, i);
        is_missing |= times_at(times, index) == NO_INSTANT;
        quotients += times_at(times, index) / pick.count;
        rests += times_at(times, index) % pick.count;
        earliest = MIN(earliest, durations_edge(times, rule, index, 0));
        latest = MAX(latest, durations_edge(times, rule, index, 1));
    }
    *mean = is_missing
                ? NAN
                : (double)clock_number(&times->clock, quotients + rests / MAX(pick.count, 1));
    span[0] = (double)clock_number(&times->clock, earliest);
    span[1] = (double)clock_number(&times->clock, latest);
}

/* An axis without numbers gets no coordinate. */
static bool describe_axis(struct query *query, int d, struct line *line, uint64_t budget,
                          struct error *error)
{
    const struct sparse_map *map = &query->computation->map;
    const uint64_t length = query->domain.shape.size[d], blocks = map->targets[d];
    struct input *input = line->use->input;
    const bool has_times = input_has_times_along(input, line->own);
    const struct times *times = has_times ? &input->times : NULL;
    struct error ignored;
    if (!has_times && (!coordinate_of_dimension(&line->coordinate, input, line->own) ||
                       !line->coordinate.variable->layout.numeric ||
                       *line->coordinate.shape.size != input->shape.size[line->own]))
        return true;
    const uint64_t bytes = 3 * sizeof(double) * blocks;
    if (bytes > budget_share(budget, SHARE_HELD_ARRAYS))
        return FAIL(error,
                    "the coordinates of %" PRIu64
                    " blocks take %s, and may have a quarter of the memory budget; "
                    "they need --memory %" PRIu64 "M",
                    blocks, text_size(bytes).text, 4 * divide_up(bytes, MIB));
    struct step_rule rule;
    if (times && (times->is_climatology || !durations_rule(times, &rule, &ignored)))
        rule.kind = STEPS_BY_BOUNDS;
    if (!times && !cell_edges_of_axis(&line->cells, input, line->own, &ignored))
        cell_edges_free(&line->cells);
    double *value = allocate(blocks, sizeof *value), *bounds = allocate(2 * blocks, sizeof *bounds);
    query->targets.coordinate[d] =
        (struct new_coordinate){value, bounds, times, .like = line->coordinate.variable};
    for (uint64_t i = 0, first = 0; i < blocks; i++, first += map->block[d]) {
        const uint64_t count = MIN(map->block[d], length - first);
        if (times)
            describe_times(times, &rule,
                           pick_part(&line->use->view.pick[line->own], first, 1, count), &value[i],
                           &bounds[2 * i]);
        else if (!describe_numbers(line, first, count, &value[i], &bounds[2 * i], error))
            return false;
    }
    return true;
}

bool coarsening_define(struct query *query, uint64_t budget, struct error *error)
{
    struct sparse_map *map = &query->computation->map;
    bool ok = take_blocks(query, error);
    map->kind = MAP_BLOCKS;
    query->reduced |= map->axes;
    for (int d = 0; ok && d < query->domain.shape.ndim; d++) {
        const struct use *use = query->domain.along[d];
        if (!axis_in(map->axes, d) || !use || map->targets[d] == 0)
            continue;
        struct line *line = allocate(1, sizeof *line);
        line->use = use, line->own = use_axis_along(use, d);
        ok = describe_axis(query, d, line, budget, error);
        cell_edges_free(&line->cells);
        free(line);
    }
    return ok;
}
