/* A query is a request with its inputs open and its types, shapes and markers worked out. It says
 * what is computed, and nothing of how or where. */
#pragma once

#include "src/core/pattern.h"
#include "src/query/arrays.h"
#include "src/query/expression_units.h"
#include "src/query/groups.h"
#include "src/query/map_targets.h"
#include "src/query/request.h"
#include "src/query/scope.h"
#include "src/reduce/reduction.h"
#include "src/write/result.h"

/* A result along axes with more cells than this must go to a file. */
enum { MAX_PRINTED_CELLS = 10000 };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): order is by topic. */
struct query {
    const struct request *request;
    struct scope scope;
    struct syntax_tree tree;
    struct syntax *value[2], *where, *weights, *labels; /* those that it lacks are null */
    struct domain domain;
    struct groups groups;           /* without --by, they have no `use` */
    struct expression_units *units; /* of each node of the tree */
    struct conversion conversion;   /* of the first value, for --to-units */
    bool converts_values;           /* that option names their units, and not the figure's */
    struct graph graph;
    struct arrays arrays;
    struct pattern pattern; /* stands for the input where there is none */

    /* Its region has the domain's shape. It starts where the primary's does, and so shows how that
     * lies on the primary's chunks. */
    struct computation *computation;
    struct reduction reduction;

    bool notes_nans; /* it counts the missing elements that are NaN */
    uint64_t
        excluded; /* by --where, if that is known beforehand and the program does not count it */

    /* Along axes the result is an array for each figure. Otherwise it is the figures' values, and
     * any output holds the elements. */
    bool along_axes;
    axis_mask reduced, dropped; /* the result lacks the dropped axes */
    int grouped;                /* the reduced axis that has a cell for each group, or NO_AXIS */
    struct map_targets targets; /* of the computation's map */
    int window_axis;            /* if the request has a window */
    uint64_t window_stride; /* where --sel has left gaps along that: the step between the others */
    uint64_t layers;        /* the length of a new first axis, for quantiles or bins; or 0 */
    struct output_format format; /* describes the result even if there is no file */
};

static inline const struct box *query_region(const struct query *query)
{
    return &query->computation->region;
}

/* The use that gives an axis its coordinate, or that is grouped along it. It may be null. */
static inline const struct use *query_use_along(const struct query *query, int axis)
{
    return axis == query->grouped ? query->groups.use : query->domain.along[axis];
}

static inline bool query_is_mapped(const struct query *query, int axis)
{
    return axis_in(query->computation->map.axes, axis);
}

static inline bool query_generates(const struct query *query)
{
    return query->request->operation.kind == OPERATION_GENERATE;
}

/* False for a node of the mask or the weights. */
bool query_is_of_values(const struct query *query, const struct syntax *node);

/* False for one cell too, where that can be reduced as a whole array is. */
bool query_has_cells(const struct query *query);

static inline bool query_has_counters(const struct query *query)
{
    return query->reduction.keeps & KEEP_COUNTERS;
}

/* The decoded size of what is read or generated: by the tiles for each element of the region, and
 * in all. */
size_t query_element_bytes(const struct query *query);
uint64_t query_bytes(const struct query *query);

/* The source of one of the computation's arrays. */
const struct array_source *query_source(const struct query *query, int array);

/* The input or the feed that tiles read the array from, or null. */
const struct input *query_input_of(const struct query *query, int array);
struct feed *query_feed_of(const struct query *query, int array);

/* All the cells, on the region's axes. The reduced ones have length 1, or that of the groups or of
 * a map's targets. */
struct box query_cells(const struct query *query);

/* The part of the result that a box of those is, or for elements a box of the region. The layer
 * matters only if there are any. */
struct box query_result_box(const struct query *query, const struct box *box, uint64_t layer);

/* The chunk of an output that has them, on the axes of the region, with length 1 along the groups.
 * The other two give the groups and the layers in one chunk, or 1. */
struct box query_output_chunk(const struct query *query);
uint64_t query_chunk_groups(const struct query *query);
uint64_t query_chunk_layers(const struct query *query);

/* The targets that are stored together, along the mapped axes. It has length 1 along the others. */
struct box query_target_chunk(const struct query *query);

/* What the result calls one of the domain's axes, or null. */
const char *query_axis_name(const struct query *query, int axis);

/* Puts the names of the inputs in front of the error's text, and returns false. */
bool query_blame_inputs(const struct query *query, struct error *error);

/* The result's axis for the groups. */
int query_axis_of_groups(const struct query *query);
