#include "src/query/expression_units.h"

#include "src/cf/related.h"
#include "src/expr/typing.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST_POWER = 99 };

static const struct expression_units unknown = {.state = UNITS_ARE_UNKNOWN, .root = 1},
                                     none = {.state = UNITS_ARE_KNOWN, .root = 1};

/* Uses with the same units count as the first of them, so that their powers cancel. */
static struct expression_units units_of_use(const struct domain *domain, int use)
{
    const struct input *input = domain->use[use].input;
    struct expression_units units = none;
    int first = 0;
    const char *text = use_units(&domain->use[use]);
    units.is_stated = units_are_stated(text);
    units.has_unstated = !units.is_stated;
    if (!units.is_stated)
        return units;
    while (!texts_equal(use_units(&domain->use[first]), text))
        first++;
    units.power[first] = strcmp(text, "1") != 0;
    units.dates = units_are_dates(text) ? input : NULL;
    units.is_difference =
        domain->use[use].measure == MEASURE_NONE &&
        attribute_starts_with(input->variable, "units_metadata", "temperature: difference");
    return units;
}

struct expression_units units_given(const char *text)
{
    struct expression_units units = none;
    units.given = text;
    units.is_stated = *text != '\0';
    units.power[GIVEN_UNITS] = units.is_stated;
    return units;
}

/* Without any epoch. Null if there is no such unit. The caller frees it. */
static char *spell(const struct domain *domain, const struct expression_units *units)
{
    struct unit_power factor[UNITS_FACTORS];
    int count = 0;
    for (int i = 0; i < UNITS_FACTORS; i++) {
        const char *text = units->power[i] == 0 ? NULL
                           : i == GIVEN_UNITS   ? units->given
                                                : use_units(&domain->use[i]);
        /* Units that were given for dates keep their epoch. */
        const bool has_epoch =
            text && units_are_dates(text) && (i != GIVEN_UNITS || units->is_difference);
        if (text)
            factor[count++] = (struct unit_power){
                has_epoch ? units_without_epoch(text) : text_copy(text), units->power[i]};
    }
    char *product = units_product(factor, count, units->root);
    while (count > 0)
        free((char *)factor[--count].units);
    return product;
}

char *units_text(const struct domain *domain, const struct expression_units *units)
{
    if (units->state != UNITS_ARE_KNOWN || !units->is_stated)
        return NULL;
    return units->dates ? text_copy(units->dates->units) : spell(domain, units);
}

/* Takes out what the powers and the root have in common, which is a power of 2. */
static struct expression_units reduced(struct expression_units units)
{
    for (bool is_even = true; is_even && units.root > 1;) {
        for (int i = 0; i < UNITS_FACTORS; i++)
            is_even &= units.power[i] % 2 == 0;
        for (int i = 0; is_even && i < UNITS_FACTORS; i++)
            units.power[i] /= 2;
        units.root /= is_even ? 2 : 1;
    }
    for (int i = 0; i < UNITS_FACTORS; i++)
        if (abs(units.power[i]) > MOST_POWER || units.root > MOST_POWER)
            return unknown;
    return units;
}

static bool has_dimension(const struct expression_units *units)
{
    return memcmp(units->power, none.power, sizeof none.power) != 0;
}

/* The one factor that the units consist of, or -1. */
static int lone_factor(const struct expression_units *units)
{
    int lone = -1, factors = 0;
    for (int i = 0; i < UNITS_FACTORS; i++) {
        factors += units->power[i] != 0;
        lone = units->power[i] == units->root ? i : lone;
    }
    return factors == 1 ? lone : -1;
}

static bool is_difference_with_units(const struct expression_units *units)
{
    return units->is_difference && (units->state == UNITS_ARE_UNKNOWN || has_dimension(units));
}

/* A difference stays one when a number scales or shifts it, as in (a - b) / 2. */
static struct expression_units unknown_from(struct expression_units a, struct expression_units b)
{
    struct expression_units units = unknown;
    units.is_difference = is_difference_with_units(&a) || is_difference_with_units(&b);
    return units;
}

/* A product is a temperature with its scale's zero only if all else cancels, as in t * p / p0. */
static struct expression_units combine(struct expression_units a, struct expression_units b,
                                       bool divides)
{
    if (a.state != UNITS_ARE_KNOWN || b.state != UNITS_ARE_KNOWN)
        return a.state == UNITS_OF_NUMBER && b.state == UNITS_OF_NUMBER ? a : unknown_from(a, b);
    const int root = MAX(a.root, b.root), lone[2] = {lone_factor(&a), lone_factor(&b)};
    for (int i = 0; i < UNITS_FACTORS; i++)
        a.subtracted[i] |= b.subtracted[i] || (a.is_difference && i == lone[0]) ||
                           (b.is_difference && i == lone[1]);
    for (int i = 0; i < UNITS_FACTORS; i++)
        a.power[i] =
            a.power[i] * (root / a.root) + (divides ? -1 : 1) * b.power[i] * (root / b.root);
    a.root = root;
    a.is_difference = has_dimension(&a) && (lone_factor(&a) < 0 || a.subtracted[lone_factor(&a)]);
    a.given = a.given ? a.given : b.given;
    a.is_stated |= b.is_stated;
    a.has_unstated |= b.has_unstated;
    a.dates = NULL;
    return reduced(a);
}

struct expression_units units_times(struct expression_units a, struct expression_units b)
{
    return combine(a, b, false);
}

struct expression_units units_raised(struct expression_units units, int exponent)
{
    units.dates = NULL;
    for (int i = 0; i < UNITS_FACTORS; i++)
        units.power[i] *= exponent;
    return reduced(units);
}

static struct expression_units root_of(struct expression_units units)
{
    units.dates = NULL;
    units.root *= 2;
    return reduced(units);
}

static bool epochs_differ(const struct input *a, const struct input *b)
{
    struct conversion by;
    return !units_convert_dated(a->units, calendar_of(a->variable), b->units,
                                calendar_of(b->variable), &by) ||
           conversion_changes(by);
}

static bool are_alike(const struct domain *domain, const struct expression_units *a,
                      const struct expression_units *b)
{
    if (a->dates && b->dates)
        return !epochs_differ(a->dates, b->dates);
    if (a->root == b->root && memcmp(a->power, b->power, sizeof a->power) == 0)
        return true;
    char *text[2] = {spell(domain, a), spell(domain, b)};
    const bool alike = text[0] && text[1] && units_same(text[0], text[1]);
    free(text[0]);
    free(text[1]);
    return alike;
}

static bool are_certain(const struct expression_units *units)
{
    return units->state == UNITS_ARE_KNOWN && units->is_stated && !units->has_unstated;
}

char *units_mismatch(const struct domain *domain, const struct expression_units *a,
                     const struct expression_units *b)
{
    if (!are_certain(a) || !are_certain(b) || are_alike(domain, a, b))
        return NULL;
    char *text[2] = {units_text(domain, a), units_text(domain, b)};
    char *both =
        !text[0] || !text[1] ? NULL
        : strcmp(text[0], text[1]) == 0
            ? text_format("the units are '%s' in both, but the calendars differ", text[0])
            : text_format("the units are '%s' and '%s'%s", text[0], text[1], units_trouble());
    free(text[0]);
    free(text[1]);
    return both;
}

struct matching {
    const struct domain *domain;
    char *mismatch; /* the first */
};

/* For values that must be in the same units. One that states none is taken to be in the other's. */
static struct expression_units match(struct matching *matching, struct expression_units a,
                                     struct expression_units b)
{
    if (a.state == UNITS_ARE_UNKNOWN || b.state == UNITS_ARE_UNKNOWN)
        return unknown;
    if (!a.is_stated || !b.is_stated)
        return a.is_stated || b.state == UNITS_OF_NUMBER ? a : b;
    if (are_alike(matching->domain, &a, &b))
        return a;
    if (!matching->mismatch)
        matching->mismatch = units_mismatch(matching->domain, &a, &b);
    return unknown;
}

/* A date and a duration give a date, and the difference of two dates a duration. So it is with
 * temperatures and their differences. */
static struct expression_units sum_of(struct matching *matching, struct expression_units a,
                                      struct expression_units b, bool subtracts)
{
    struct expression_units sum = match(matching, a, b);
    if ((a.state == UNITS_OF_NUMBER) != (b.state == UNITS_OF_NUMBER))
        return unknown_from(a, b);
    sum.dates = !b.dates ? a.dates : a.dates || subtracts ? NULL : b.dates;
    /* A term without units is taken to be like the other. */
    a.is_difference |= a.state == UNITS_ARE_KNOWN && !a.is_stated && b.is_difference;
    b.is_difference |= b.state == UNITS_ARE_KNOWN && !b.is_stated && a.is_difference;
    sum.is_difference =
        subtracts ? a.is_difference == b.is_difference : a.is_difference && b.is_difference;
    return sum;
}

static struct expression_units units_of_call(struct matching *matching, const struct syntax *node,
                                             const struct expression_units *argument)
{
    const struct syntax *last = node->argument[node->arguments - 1];
    const enum units_rule rule = typing_units_rule(node);
    struct expression_units units = argument[rule == UNITS_BRANCHES];
    switch (rule) {
    case UNITS_COMPARED:
        match(matching, units, argument[1]);
        return none;
    case UNITS_NONE:
        return none;
    case UNITS_SAME:
    case UNITS_BRANCHES:
        for (int i = 1 + (rule == UNITS_BRANCHES); i < node->arguments; i++)
            units = match(matching, units, argument[i]);
        return units.dates && *node->name == '-' ? unknown : units;
    case UNITS_SUM:
    case UNITS_DIFFERENCE:
        return sum_of(matching, units, argument[1], rule == UNITS_DIFFERENCE);
    case UNITS_PRODUCT:
    case UNITS_QUOTIENT:
        return combine(units, argument[1], rule == UNITS_QUOTIENT);
    case UNITS_POWER:
        if (last->kind == SYNTAX_NUMBER && last->number.real == 0.5)
            return root_of(units);
        return last->kind == SYNTAX_NUMBER && last->number.is_integer &&
                       fabs(last->number.real) < MOST_POWER
                   ? units_raised(units, (int)last->number.integer)
                   : unknown;
    case UNITS_ROOT:
        return root_of(units);
    default:
        return unknown;
    }
}

bool units_of_nodes(const struct domain *domain, const struct syntax_tree *tree, bool ignore,
                    struct expression_units *units, struct error *error)
{
    struct expression_units argument[MAX_ARGUMENTS];
    bool ok = true;
    for (const struct syntax *node = tree->node; ok && node < tree->node + tree->nodes; node++) {
        struct matching matching = {domain, NULL};
        for (int i = 0; i < node->arguments; i++)
            argument[i] = units[node->argument[i] - tree->node];
        units[node - tree->node] =
            node->kind == SYNTAX_CALL ? units_of_call(&matching, node, argument)
            : node->kind == SYNTAX_NAME
                ? units_of_use(domain, node->use)
                : (struct expression_units){.state = UNITS_OF_NUMBER, .root = 1};
        ok = !matching.mismatch || ignore ||
             FAIL(error,
                  "%s; first write a converted copy of one with calc --to-units, or take the "
                  "numbers as they are with --ignore-units",
                  matching.mismatch) ||
             syntax_blame(node, error);
        free(matching.mismatch);
    }
    return ok;
}
