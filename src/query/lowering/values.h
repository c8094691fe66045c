/* The typed values of a query's expressions, as its options convert and mask them. */
#pragma once

#include "src/expr/typing.h"
#include "src/query/compile.h"
#include "src/query/query.h"

struct lowering {
    struct query *query;
    struct graph *graph;
    struct loaded loaded[MAX_USES];
    struct typed *typed; /* for each node of the syntax */
    struct goals goals;
};

struct typed *lowering_typed_of(const struct lowering *lowering, const struct syntax *node);

struct value lowering_is_not_finite(struct graph *graph, struct value value);

/* The conversion that an option asks for. Unlike float32() in an expression, which is NumPy's, it
 * never turns a number into an infinity. */
struct value lowering_convert(struct graph *graph, struct value value, enum dtype type,
                              flag_set if_changed);

/* Each element's index along an axis of the domain, in the whole input. Sets the length of that. */
bool lowering_load_indices(struct lowering *lowering, int axis, struct value *value,
                           uint64_t *limit, struct error *error);

/* True for a name that stands for the values of an input, and not for a measure of it. */
bool lowering_is_input(const struct query *query, const struct syntax *node);

/* --dtype converts every input of the values, and for an integer type a number that stands as an
 * operand. */
bool lowering_type_nodes(struct lowering *lowering, struct error *error);

bool lowering_is_converted(const struct query *query, const struct syntax *node);

/* Of the root of an expression. Its inputs' own NaNs are missing already under --skip-nan. */
struct value lowering_value_of(const struct lowering *lowering, const struct syntax *node);

/* Gives the value a flag where --where does not hold. */
struct value lowering_flag_outside(const struct lowering *lowering, struct value value,
                                   flag_set flag);

struct value lowering_apply_where(const struct lowering *lowering, struct value value);

/* Has the program store an input of the task. */
void lowering_store_input(struct lowering *lowering, int input, struct value value);

/* Null unless the node is an input whose values no option changes. */
const struct loaded *lowering_bare_use(const struct lowering *lowering, const struct syntax *node);

const struct input *lowering_bare_input(const struct query *query, const struct syntax *node);
