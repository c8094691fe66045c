#include "src/query/regridding.h"

#include "src/core/memory.h"
#include "src/format/attribute.h"
#include "src/query/source_grid.h"
#include "src/regrid/weights.h"
#include "src/write/output.h"

#include <sys/param.h>
#include <sys/stat.h>

/* A grid or a weight file is an input too. */
static bool check_not_replaced(const struct request *request, const char *text, struct error *error)
{
    struct operand input = operand_input(text),
                   output = operand_output(request->output.path ? request->output.path : "", "/");
    struct stat read, written;
    const bool ok = stat(input.file, &read) != 0 || stat(output.file, &written) != 0 ||
                    read.st_dev != written.st_dev || read.st_ino != written.st_ino ||
                    FAIL(error, ALSO_AN_INPUT, output.file);
    operand_free(&input);
    operand_free(&output);
    return ok;
}

static bool make_weights(struct query *query, uint64_t budget, struct error *error)
{
    struct sparse_map *map = &query->computation->map;
    struct cell_edges source[2] = {{0}, {0}};
    const bool ok = source_grid_read_rectilinear(&query->domain, map->source_axis, source, error) &&
                    weights_make(map, query->request->map.method, source, query->targets.grid.along,
                                 budget, error);
    if (ok && query->request->map.method == REGRID_CONSERVATIVE &&
        weights_cover_in_part(source, query->targets.grid.along))
        text_list_add(&query->domain.notes, "some new cells lie partly outside the input's grid, "
                                            "and have the mean of the part within it");
    cell_edges_free(&source[0]);
    cell_edges_free(&source[1]);
    return ok || query_blame_inputs(query, error);
}

static bool read_weights(struct query *query, const struct query_resources *resources,
                         uint64_t budget, struct error *error)
{
    const struct request_map *request = &query->request->map;
    struct sparse_map *map = &query->computation->map;
    struct target_grid *grid = &query->targets.grid;
    struct weight_file file;
    struct box source;
    const bool ok =
        weight_file_open(&file, resources->files, request->weight_file, error) &&
        source_grid_match(&query->domain, &file, map->source_axis, &source, error) &&
        (request->grid ? weight_file_check_target(&file, grid, error)
                       : weight_file_read_target(&file, resources->memory, grid, error)) &&
        weight_file_read_links(&file, &source, &grid->shape, budget, map, error);
    weight_file_close(&file);
    return ok || FAIL_WITHIN(error, "--map %s", request->weight_file);
}

/* The target's axes take the places of the source's. A second one is added, or the source's goes.
 */
static bool place_targets(struct query *query, struct error *error)
{
    struct sparse_map *map = &query->computation->map;
    const struct box *shape = &query->targets.grid.shape;
    int *source = map->source_axis, *target = map->target_axis;
    target[0] = source[0];
    target[1] = shape->ndim == 1 ? NO_AXIS : source[1] != NO_AXIS ? source[1] : source[0] + 1;
    if (shape->ndim == 2 && source[1] == NO_AXIS &&
        !domain_add_axis(&query->domain, target[1], error))
        return false;
    for (int i = 0; i < 2; i++) {
        query->reduced |= source[i] == NO_AXIS ? 0 : (axis_mask)1 << source[i];
        if (target[i] == NO_AXIS)
            continue;
        map->axes |= (axis_mask)1 << target[i];
        map->targets[target[i]] = shape->size[i];
    }
    query->reduced |= map->axes;
    return true;
}

static double *as_doubles(const long double *numbers, uint64_t count)
{
    double *doubles = allocate(count, sizeof *doubles);
    for (uint64_t i = 0; i < count; i++)
        doubles[i] = (double)numbers[i];
    return doubles;
}

static void describe_targets(struct query *query)
{
    const struct target_grid *grid = &query->targets.grid;
    for (int i = 0; i < grid->shape.ndim; i++) {
        const struct cell_edges *cells = &grid->along[i];
        const int d = query->computation->map.target_axis[i];
        query->targets.name[d] = grid->name[i]           ? grid->name[i]
                                 : grid->is_rectilinear  ? (i ? "lon" : "lat")
                                 : grid->shape.ndim == 2 ? (i ? "x" : "y")
                                                         : "cell";
        if (grid->is_rectilinear)
            query->targets.coordinate[d] = (struct new_coordinate){
                as_doubles(cells->centre, cells->count),
                grid->lacks_edges ? NULL : as_doubles(cells->edge, 2 * cells->count),
                .role = i ? ROLE_LONGITUDE : ROLE_LATITUDE, .is_float32 = grid->is_float32[i]};
    }
}

bool regridding_define(struct query *query, const struct query_resources *resources,
                       struct error *error)
{
    const struct request *request = query->request;
    const char *grid = request->map.grid, *weight_file = request->map.weight_file;
    const uint64_t budget = MIN(resources->memory, resources->device_memory);
    if ((grid && !(check_not_replaced(request, grid, error) &&
                   target_grid_find(&query->targets.grid, grid,
                                    !weight_file && request->map.method == REGRID_CONSERVATIVE,
                                    resources->files, error))) ||
        (weight_file && !check_not_replaced(request, weight_file, error)) ||
        !(weight_file ? read_weights(query, resources, budget, error)
                      : make_weights(query, budget, error)) ||
        !place_targets(query, error))
        return false;
    describe_targets(query);
    if (request->map.method != REGRID_NEAREST && !weight_file &&
        query->value[0]->kind == SYNTAX_NAME &&
        attribute_exists(query->domain.use->input->variable, "flag_values"))
        text_list_add(&query->domain.notes,
                      "%s has classes, and a mean of those is none; --method nearest keeps them",
                      query->domain.use->input->name.dataset + 1);
    return true;
}
