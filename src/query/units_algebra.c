#include "src/query/units_algebra.h"

#include "src/query/typing.h"

#include <stdio.h>
#include <stdlib.h>

static const struct expression_units unknown = {.state = UNITS_ARE_UNKNOWN},
                                     none = {.state = UNITS_ARE_KNOWN};

static void set_text(struct expression_units *units, char *text)
{
    if (snprintf(units->text, sizeof units->text, "%s", text) >= (int)sizeof units->text)
        *units = unknown;
    free(text);
}

static bool has_dimension(const struct expression_units *units)
{
    return units->text[strspn(units->text, " ")] != '\0' && strcmp(units->text, "1") != 0;
}

static struct expression_units units_of_input(const struct input *input)
{
    struct expression_units units = none;
    const char *epoch =
        input->units && units_are_dates(input->units) ? strcasestr(input->units, " since ") : NULL;
    units.dates = epoch ? input : NULL;
    set_text(&units, text_format("%.*s", epoch ? (int)(epoch - input->units) : -1,
                                 input->units ? input->units : ""));
    return units;
}

static struct expression_units units_of_use(const struct frame *frame, int use)
{
    struct expression_units units = units_of_input(frame->use[use].input);
    int first = 0;
    while (first < use && strcmp(units_of_input(frame->use[first].input).text, units.text) != 0)
        first++;
    units.power[first] = has_dimension(&units);
    return units;
}

char *units_text(const struct expression_units *units)
{
    if (units->state != UNITS_ARE_KNOWN || !*units->text)
        return NULL;
    return text_format("%s", units->dates ? units->dates->units : units->text);
}

static struct expression_units combine(struct expression_units a, struct expression_units b,
                                       bool divides)
{
    if (a.state != UNITS_ARE_KNOWN || b.state != UNITS_ARE_KNOWN)
        return a.state == UNITS_OF_NUMBER && b.state == UNITS_OF_NUMBER ? a : unknown;
    for (int i = 0; i < MAX_USES; i++)
        a.power[i] += divides ? -b.power[i] : b.power[i];
    a.dates = NULL;
    if (has_dimension(&b) && (divides || has_dimension(&a)))
        set_text(&a, text_format("(%s)%c(%s)", has_dimension(&a) ? a.text : "1",
                                 divides ? '/' : '*', b.text));
    else if (has_dimension(&b) || !*a.text)
        memcpy(a.text, b.text, sizeof a.text);
    return a;
}

struct expression_units units_product(struct expression_units a, struct expression_units b)
{
    return combine(a, b, false);
}

struct expression_units units_power(struct expression_units units, int exponent)
{
    units.dates = NULL;
    for (int i = 0; i < MAX_USES; i++)
        if (abs(units.power[i] *= exponent) > 99)
            return unknown;
    if (has_dimension(&units) && exponent != 1)
        set_text(&units, text_format("(%s)^%d", units.text, exponent));
    return units;
}

static struct expression_units root_of(const struct frame *frame, struct expression_units square)
{
    struct expression_units root = {.state = square.state};
    for (int i = 0; i < frame->uses; i++) {
        if (square.power[i] % 2 != 0)
            return unknown;
        if (square.power[i] != 0)
            root = units_product(root, units_power(units_of_use(frame, i), square.power[i] / 2));
    }
    return root;
}

static bool epochs_differ(const struct expression_units *a, const struct expression_units *b)
{
    return a->dates && b->dates && strcmp(a->dates->units, b->dates->units) != 0;
}

/* For values that must be in the same units. One that states none is taken to be in the other's. */
static struct expression_units match(struct expression_units a, struct expression_units b,
                                     char **doubt)
{
    if (a.state == UNITS_ARE_UNKNOWN || b.state == UNITS_ARE_UNKNOWN)
        return unknown;
    if (!*a.text || !*b.text)
        return *a.text || b.state == UNITS_OF_NUMBER ? a : b;
    if (memcmp(a.power, b.power, sizeof a.power) == 0 && !epochs_differ(&a, &b))
        return a;
    char *first = units_text(&a), *second = units_text(&b);
    if (!*doubt)
        *doubt = text_format("the units are %s in the first and %s in the second", first, second);
    free(first);
    free(second);
    return unknown;
}

/* A date and a duration give a date, and the difference of two dates a duration. */
static struct expression_units sum_of(struct expression_units a, struct expression_units b,
                                      bool subtracts, char **doubt)
{
    if ((a.state == UNITS_OF_NUMBER) != (b.state == UNITS_OF_NUMBER))
        return unknown;
    struct expression_units sum = match(a, b, doubt);
    sum.dates = !b.dates ? a.dates : a.dates || subtracts ? NULL : b.dates;
    return sum;
}

static struct expression_units units_of_call(const struct frame *frame, const struct syntax *node,
                                             const struct expression_units *argument, char **doubt)
{
    const struct syntax *last = node->argument[node->arguments - 1];
    const enum units_rule rule = typing_units_rule(node);
    struct expression_units units = argument[rule == UNITS_BRANCHES];
    switch (rule) {
    case UNITS_NONE:
        return none;
    case UNITS_SAME:
    case UNITS_BRANCHES:
        for (int i = 1 + (rule == UNITS_BRANCHES); i < node->arguments; i++)
            units = match(units, argument[i], doubt);
        return units.dates && *node->name == '-' ? unknown : units;
    case UNITS_SUM:
    case UNITS_DIFFERENCE:
        return sum_of(units, argument[1], rule == UNITS_DIFFERENCE, doubt);
    case UNITS_PRODUCT:
    case UNITS_QUOTIENT:
        return combine(units, argument[1], rule == UNITS_QUOTIENT);
    case UNITS_POWER:
        if (last->kind == SYNTAX_NUMBER && last->number.real == 0.5)
            return root_of(frame, units);
        return last->kind == SYNTAX_NUMBER && last->number.is_integer &&
                       fabs(last->number.real) < 99
                   ? units_power(units, (int)last->number.integer)
                   : unknown;
    case UNITS_ROOT:
        return root_of(frame, units);
    default:
        return unknown;
    }
}

struct expression_units units_of_expression(const struct frame *frame,
                                            const struct syntax_tree *tree,
                                            const struct syntax *root, char **doubt)
{
    struct expression_units *all = allocate(root - tree->node + 1, sizeof *all),
                            argument[MAX_ARGUMENTS];
    for (const struct syntax *node = tree->node; node <= root; node++) {
        for (int i = 0; i < node->arguments; i++)
            argument[i] = all[node->argument[i] - tree->node];
        all[node - tree->node] =
            node->kind == SYNTAX_CALL   ? units_of_call(frame, node, argument, doubt)
            : node->kind == SYNTAX_NAME ? units_of_use(frame, node->use)
                                        : (struct expression_units){.state = UNITS_OF_NUMBER};
    }
    const struct expression_units units = all[root - tree->node];
    free(all);
    return units;
}
