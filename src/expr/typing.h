/* From expressions to a graph, by NumPy 2's rules for types. */
#pragma once

#include "src/expr/graph.h"
#include "src/expr/syntax.h"

/* A number without a type takes that of what it meets. */
struct typed {
    struct number number;
    struct value value;
    bool is_number;
    bool is_complement; /* of integers, as ~x is; it is not 0 whether x is 0 or 1 */
};

/* For what is to be taken as true or false. Fails for a complement, which was meant as "not". */
bool typing_check_condition(const struct syntax *node, struct typed typed, struct error *error);

/* Fails on a call of an unknown function, or with the wrong number of arguments. */
bool typing_check_call(const struct syntax *node, struct error *error);

/* For a call that has passed that, whose arguments are typed. In a mask, NaN is neither true nor
 * false nor unequal to a number, so no such test lets its element in. */
bool typing_call(struct graph *graph, const struct syntax *node, const struct typed *argument,
                 bool in_mask, struct typed *result, struct error *error);

/* True where a mask's value is a number other than 0. */
struct value typing_mask_truth(struct graph *graph, struct value value);

/* Gives a number its usual type, int64 or float64. */
struct value typing_value(struct graph *graph, struct typed typed);

/* What a call does to the units of its arguments. */
enum units_rule {
    UNITS_UNKNOWN,
    UNITS_NONE,
    UNITS_COMPARED,
    UNITS_SAME,
    UNITS_SUM,
    UNITS_DIFFERENCE,
    UNITS_BRANCHES,
    UNITS_PRODUCT,
    UNITS_QUOTIENT,
    UNITS_POWER,
    UNITS_ROOT
};

enum units_rule typing_units_rule(const struct syntax *node);
