/* Units, as UDUNITS-2 understands them. Its database is read at the first question that comparing
 * texts cannot answer. A unit that it does not know is the same only as its own spelling. clock.h
 * has the units of dates. These functions are for one thread at a time. */
#pragma once

#include <stdbool.h>

/* A number in some units is `number * factor + shift` in others. */
struct conversion {
    long double factor, shift;
};

static inline bool conversion_changes(struct conversion conversion)
{
    return conversion.factor != 1 || conversion.shift != 0;
}

/* False for a null text, and for one such as "" or "n/a" that files have in place of units. */
bool units_are_stated(const char *units);

/* False if they measure different things, or if cudist cannot tell that they do not. */
bool units_convert(const char *from, const char *to, struct conversion *conversion);

/* True for "m/s" and "m s-1", but not for "km/h". */
bool units_same(const char *a, const char *b);

struct unit_power {
    const char *units;
    int exponent;
};

/* The product of powers, or with a `root` above 1 that root of it. Null if there is no such unit.
 * The caller frees it. */
char *units_product(const struct unit_power *factor, int count, int root);

/* To end a message about units with. Empty, unless the database could not be read. */
const char *units_trouble(void);
