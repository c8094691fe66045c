/* The units of an expression, from those of its inputs. They are right or unknown: a number may be
 * a factor or an offset between units, so arithmetic with one leaves them unknown. */
#ifndef CUDIST_UNITS_ALGEBRA_H
#define CUDIST_UNITS_ALGEBRA_H

#include "src/query/frame.h"

enum { MAX_UNITS_TEXT = 512 };

struct expression_units {
    enum { UNITS_ARE_UNKNOWN, UNITS_OF_NUMBER, UNITS_ARE_KNOWN } state;
    char text[MAX_UNITS_TEXT]; /* in UDUNITS' notation and without an epoch; empty if none are
                                  stated */
    int power[MAX_USES];       /* of each use's units, counted for the first use that has them */
    const struct input *dates; /* whose epoch and calendar they count from, or null */
};

/* `*doubt`, if it is null, may get a text on units that do not match. The caller frees that. */
struct expression_units units_of_expression(const struct frame *frame,
                                            const struct syntax_tree *tree,
                                            const struct syntax *root, char **doubt);

struct expression_units units_product(struct expression_units a, struct expression_units b);
struct expression_units units_power(struct expression_units units, int exponent);

/* Null if there are none. The caller frees it. */
char *units_text(const struct expression_units *units);

#endif
