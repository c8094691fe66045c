/* The units of an expression, from those of its inputs. They are right or unknown: a number may be
 * a factor or an offset between units, so arithmetic with one leaves them unknown. */
#pragma once

#include "src/query/domain.h"

/* An expression's factors are the units of its uses, and last any that an option has given. */
enum { GIVEN_UNITS = MAX_USES, UNITS_FACTORS };

struct expression_units {
    enum { UNITS_ARE_UNKNOWN, UNITS_OF_NUMBER, UNITS_ARE_KNOWN } state;
    int power[UNITS_FACTORS], root; /* they are that root of the product of these powers */
    const char *given;

    bool is_stated;     /* some input has units, if only those of a pure number */
    bool has_unstated;  /* some factor has none, so the product is no ground for a refusal */
    bool is_difference; /* which the zero of a temperature scale does not apply to */
    bool subtracted[UNITS_FACTORS]; /* the factors of a product that were differences */
    const struct input *dates;      /* whose epoch and calendar they count from, or null */
};

/* Sets `units` for each node of the tree. Unless `ignore` is set, it fails where values of
 * different units are added, subtracted or compared. */
bool units_of_nodes(const struct domain *domain, const struct syntax_tree *tree, bool ignore,
                    struct expression_units *units, struct error *error);

/* The text must outlive them. */
struct expression_units units_given(const char *text);

struct expression_units units_times(struct expression_units a, struct expression_units b);
struct expression_units units_raised(struct expression_units units, int exponent);

/* With any epoch. Null if there are none. The caller frees it. */
char *units_text(const struct domain *domain, const struct expression_units *units);

/* Null if values of both can be compared. Otherwise it says how they differ, and the caller frees
 * it.
 */
char *units_mismatch(const struct domain *domain, const struct expression_units *a,
                     const struct expression_units *b);
