#include "src/expr/typing.h"

#include "kernels/common/operations.h"
#include "src/core/dtype.h"
#include "src/core/memory.h"
#include "src/core/text.h"

struct call {
    struct graph *graph;
    const struct syntax *node;
    const struct typed *argument;
    enum op op;
    struct value result;
    struct error *error;
    bool in_mask;
};

typedef bool builder(struct call *call);

static enum dtype usual_type(struct number number)
{
    if (!number.is_integer ||
        !dtype_holds(number.integer < 0 ? DTYPE_INT64 : DTYPE_UINT64, number.integer))
        return DTYPE_FLOAT64;
    return dtype_holds(DTYPE_INT64, number.integer) ? DTYPE_INT64 : DTYPE_UINT64;
}

struct value typing_value(struct graph *graph, struct typed typed)
{
    if (!typed.is_number)
        return typed.value;
    const enum dtype type = usual_type(typed.number);
    return dtype_is_float(type) ? graph_real(graph, type, typed.number.real)
                                : graph_integer(graph, type, typed.number.integer);
}

/* Converts to a type by truncation, and raises `if_changed` where that gives another number. */
static struct value typing_convert(struct graph *graph, struct typed typed, enum dtype type,
                                   flag_set if_changed)
{
    return graph_cast(graph, typing_value(graph, typed), type, if_changed);
}

/* A truth value yields to any type. A number yields to any of its own kind, and an integer to
 * floats. `each_as_float` first gives each array the least float type that holds it. */
static enum dtype common_type(const struct typed *argument, int count, bool each_as_float)
{
    bool any_array = false, any_real = false, any_number = false;
    enum dtype type = TRUTH;
    for (const struct typed *one = argument; one < argument + count; one++) {
        any_number |= one->is_number;
        any_real |= one->is_number && !one->number.is_integer;
        if (!one->is_number && !one->value.is_truth) {
            type = any_array
                       ? dtype_promoted(each_as_float ? dtype_promoted(type, DTYPE_FLOAT32) : type,
                                        one->value.type)
                       : one->value.type;
            any_array = true;
        }
    }
    if (any_real && !dtype_is_float(type))
        return DTYPE_FLOAT64;
    if (any_number && !any_array)
        type = DTYPE_INT64;
    return each_as_float ? dtype_promoted(type, DTYPE_FLOAT32) : type;
}

static bool take_as(const struct call *call, struct typed typed, enum dtype type,
                    struct value *value)
{
    if (!typed.is_number)
        *value = graph_cast(call->graph, typed.value, type, 0);
    else if (dtype_is_float(type))
        *value = graph_real(call->graph, type, typed.number.real);
    else if (dtype_holds(type, typed.number.integer))
        *value = graph_integer(call->graph, type, typed.number.integer);
    else
        return FAIL_AT(call->error, call->node,
                       "the number %.0f does not fit in %s, the type of what it meets; convert "
                       "that first, as with %s%s",
                       typed.number.real, dtype_name(type),
                       call->node->text ? "float64(x)" : "--dtype ",
                       call->node->text ? "" : dtype_name(dtype_wider(type)));
    return true;
}

/* Applies the operation to the arguments, all as this type. */
static bool apply_as(struct call *call, enum op op, enum dtype type)
{
    struct value value[2] = {{.node = NO_NODE}, {.node = NO_NODE}};
    const bool in_doubles = dtype_is_float(type) && (op >= OP_EXP || op == OP_POW);
    for (int i = 0; i < call->node->arguments && i < 2; i++) {
        if (!take_as(call, call->argument[i], type, &value[i]))
            return false;
        if (in_doubles)
            value[i] = graph_cast(call->graph, value[i], DTYPE_FLOAT64, 0);
    }
    call->result = graph_binary(call->graph, op, value[0], value[1]);
    if (in_doubles)
        call->result = graph_cast(call->graph, call->result, type, 0);
    return true;
}

static bool all_are_truths(const struct typed *argument, int count)
{
    bool all = true;
    for (int i = 0; i < count; i++)
        all &= !argument[i].is_number && argument[i].value.is_truth;
    return all;
}

/* Truth values are added and subtracted as the numbers 0 and 1. Where the result is one of those
 * again, it stays a truth value. */
static bool arithmetic(struct call *call)
{
    const enum op op = call->op;
    const int count = call->node->arguments;
    if (!all_are_truths(call->argument, count))
        return apply_as(call, op, common_type(call->argument, count, false));
    if (op != OP_MUL && op != OP_MINIMUM && op != OP_MAXIMUM && op != OP_AND && op != OP_OR &&
        op != OP_ABS)
        return apply_as(call, op, op == OP_ADD ? DTYPE_UINT8 : DTYPE_INT8);
    call->result = graph_binary(call->graph, op == OP_MAXIMUM || op == OP_OR ? OP_OR : OP_AND,
                                call->argument[0].value, call->argument[count - 1].value);
    return true;
}

static bool identity(struct call *call)
{
    call->result = typing_value(call->graph, *call->argument);
    return true;
}

static bool division(struct call *call)
{
    const enum dtype type = common_type(call->argument, 2, false);
    return apply_as(call, OP_DIV, dtype_is_float(type) ? type : DTYPE_FLOAT64);
}

static bool function(struct call *call)
{
    return apply_as(call, call->op, common_type(call->argument, call->node->arguments, true));
}

static bool rounding(struct call *call)
{
    identity(call);
    return !dtype_is_float(call->result.type) || apply_as(call, call->op, call->result.type);
}

/* As in NumPy, the commonest exponents are IEEE operations. */
static bool power(struct call *call)
{
    const enum dtype type = common_type(call->argument, 2, false);
    const double exponent = call->argument[1].is_number ? call->argument[1].number.real : NAN;
    struct value base;
    if (exponent != 2 && !(dtype_is_float(type) && (exponent == 0.5 || exponent == -1)))
        return arithmetic(call);
    if (!take_as(call, call->argument[0], type, &base))
        return false;
    call->result = exponent == 2 ? graph_binary(call->graph, OP_MUL, base, base)
                   : exponent == 0.5
                       ? graph_unary(call->graph, OP_SQRT, base)
                       : graph_binary(call->graph, OP_DIV, graph_real(call->graph, type, 1), base);
    return true;
}

/* `op` is OP_MUL for radians, and OP_DIV for degrees. The factor is computed in the type. */
static bool angle(struct call *call)
{
    const enum dtype type = common_type(call->argument, 1, true);
    const double pi = rounded_as(type, M_PI);
    struct value value;
    if (!take_as(call, *call->argument, type, &value))
        return false;
    call->result =
        graph_binary(call->graph, OP_MUL, value,
                     graph_real(call->graph, type, call->op == OP_MUL ? pi / 180 : 180 / pi));
    return true;
}

/* No type holds both an int64 and a uint64. A negative value is below the other, and the rest are
 * compared as unsigned. */
static struct value compare_across_signs(struct graph *graph, enum op op, struct value a,
                                         struct value b)
{
    const bool first_is_signed = dtype_is_signed(a.type);
    struct value *with_sign = first_is_signed ? &a : &b;
    const struct value zero = graph_integer(graph, with_sign->type, 0),
                       negative = graph_binary(graph, OP_LESS, *with_sign, zero);
    *with_sign =
        graph_cast(graph, graph_binary(graph, OP_MAXIMUM, *with_sign, zero), DTYPE_UINT64, 0);
    const struct value result = graph_binary(graph, op, a, b);
    if (op == OP_NOT_EQUAL || (op != OP_EQUAL && first_is_signed))
        return graph_binary(graph, OP_OR, result, negative);
    return graph_binary(graph, OP_AND, result, graph_not(graph, negative));
}

/* Makes a truth value false where another value is NaN. */
static struct value unless_nan(struct graph *graph, struct value truth, struct value value)
{
    return dtype_is_float(value.type)
               ? graph_binary(graph, OP_AND, truth, graph_binary(graph, OP_EQUAL, value, value))
               : truth;
}

struct value typing_mask_truth(struct graph *graph, struct value value)
{
    return unless_nan(graph, graph_as_truth(graph, value), value);
}

/* Integers compare exactly, even with a number that is outside their type. */
static bool comparison(struct call *call)
{
    const bool swapped = *call->node->name == '>';
    struct typed pair[2] = {call->argument[swapped], call->argument[!swapped]};
    enum dtype type = common_type(pair, 2, false);
    for (int i = 0; i < 2; i++)
        if (pair[i].is_number && !dtype_is_float(type) &&
            !dtype_holds(type, pair[i].number.integer))
            pair[i] = (struct typed){.value = typing_value(call->graph, pair[i])};
    type = common_type(pair, 2, false);
    if (dtype_is_float(type) && !pair[0].is_number && !pair[1].is_number &&
        !dtype_is_float(pair[0].value.type) && !dtype_is_float(pair[1].value.type)) {
        call->result = compare_across_signs(call->graph, call->op, pair[0].value, pair[1].value);
        return true;
    }
    call->argument = pair;
    bool ok = apply_as(call, call->op, type);
    call->argument = NULL;
    if (ok && call->in_mask && call->op == OP_NOT_EQUAL && pair[0].is_number != pair[1].is_number)
        call->result = unless_nan(call->graph, call->result, pair[pair[0].is_number].value);
    return ok;
}

static struct value truth_of(const struct call *call, int argument)
{
    const struct value value = typing_value(call->graph, call->argument[argument]);
    return call->in_mask ? typing_mask_truth(call->graph, value)
                         : graph_as_truth(call->graph, value);
}

static bool logic(struct call *call)
{
    call->result = call->node->arguments == 1
                       ? graph_not(call->graph, truth_of(call, 0))
                       : graph_binary(call->graph, call->op, truth_of(call, 0), truth_of(call, 1));
    if (call->in_mask && call->node->arguments == 1)
        call->result =
            unless_nan(call->graph, call->result, typing_value(call->graph, *call->argument));
    return true;
}

static bool bitwise(struct call *call)
{
    const enum dtype type = common_type(call->argument, call->node->arguments, false);
    if (dtype_is_float(type))
        return FAIL_AT(call->error, call->node,
                       "%s takes integers or truth values; it binds more tightly than a "
                       "comparison, so write (a > 0) & (b > 0), or use and, or, not",
                       call->node->name);
    if (call->op != OP_XOR)
        return arithmetic(call);
    const struct value value = typing_value(call->graph, *call->argument);
    call->result = value.is_truth
                       ? graph_not(call->graph, value)
                       : graph_binary(call->graph, OP_XOR, value,
                                      graph_integer(call->graph, value.type,
                                                    dtype_is_signed(value.type)
                                                        ? -1
                                                        : (int128)dtype_highest(value.type)));
    return true;
}

static bool where(struct call *call)
{
    const struct typed *branch = call->argument + 1;
    struct value value[2] = {branch[0].value, branch[1].value};
    for (int i = 0; i < 2 && !all_are_truths(branch, 2); i++)
        if (!take_as(call, branch[i], common_type(branch, 2, false), &value[i]))
            return false;
    call->result = graph_ternary(call->graph, OP_WHERE, truth_of(call, 0), value[0], value[1]);
    return true;
}

/* A bound beyond an integer's type holds nothing back. */
static bool clip(struct call *call)
{
    const enum dtype type = common_type(call->argument, 3, false);
    struct value bound;
    if (!take_as(call, call->argument[0], type, &call->result))
        return false;
    for (int i = 1; i < 3; i++) {
        const struct typed typed = call->argument[i];
        if (typed.is_number && !dtype_is_float(type) &&
            (i == 1 ? typed.number.integer < dtype_lowest(type)
                    : typed.number.integer > dtype_highest(type)))
            continue;
        if (!take_as(call, typed, type, &bound))
            return false;
        call->result =
            graph_binary(call->graph, i == 1 ? OP_MAXIMUM : OP_MINIMUM, call->result, bound);
    }
    return true;
}

/* `op` is OP_NOT_EQUAL for isnan, and OP_EQUAL for isfinite: x - x is 0 only if x is finite. */
static bool classify(struct call *call)
{
    struct value value = typing_value(call->graph, *call->argument);
    if (value.is_truth)
        value = graph_cast(call->graph, value, DTYPE_UINT8, 0);
    if (call->op == OP_EQUAL && dtype_is_float(value.type))
        value = graph_binary(call->graph, OP_SUB, value, value);
    call->result = call->op == OP_IS_MISSING ? graph_unary(call->graph, call->op, value)
                                             : graph_binary(call->graph, call->op, value, value);
    return true;
}

static bool is_infinite(struct call *call)
{
    struct graph *graph = call->graph;
    struct value value;
    if (!take_as(call, *call->argument, DTYPE_FLOAT64, &value))
        return false;
    call->result = graph_binary(graph, OP_EQUAL, graph_unary(graph, OP_ABS, value),
                                graph_real(graph, DTYPE_FLOAT64, INFINITY));
    return true;
}

/* As in NumPy, it keeps the type. A NaN stays one, and either zero gives 0. */
static bool sign(struct call *call)
{
    struct graph *graph = call->graph;
    struct value value = typing_value(graph, *call->argument);
    const enum dtype type = value.type;
    value.is_truth = false;
    const struct value zero = graph_cast(graph, graph_integer(graph, DTYPE_INT8, 0), type, 0),
                       above =
                           graph_cast(graph, graph_binary(graph, OP_LESS, zero, value), type, 0),
                       below =
                           graph_cast(graph, graph_binary(graph, OP_LESS, value, zero), type, 0);
    call->result = graph_ternary(graph, OP_WHERE, graph_binary(graph, OP_EQUAL, value, value),
                                 graph_binary(graph, OP_SUB, above, below), value);
    return true;
}

static bool to_truth(struct call *call)
{
    call->result = truth_of(call, 0);
    return true;
}

static bool type_named(const char *name, enum dtype *type)
{
    for (*type = 0; (int)*type < DTYPE_COUNT; ++*type)
        if (*type != DTYPE_FLOAT16 && strcmp(name, dtype_name(*type)) == 0)
            return true;
    return false;
}

static bool cast(struct call *call)
{
    enum dtype type;
    type_named(call->node->name, &type);
    call->result = typing_convert(call->graph, *call->argument, type, 0);
    return true;
}

static const struct callable {
    const char *name;
    int arguments;
    builder *build;
    enum op op;
    enum units_rule units;
    const char *other_name; /* in NumPy */
} callables[] = {
    {"+", 2, arithmetic, OP_ADD, UNITS_SUM, NULL},
    {"-", 2, arithmetic, OP_SUB, UNITS_DIFFERENCE, NULL},
    {"*", 2, arithmetic, OP_MUL, UNITS_PRODUCT, NULL},
    {"/", 2, division, OP_DIV, UNITS_QUOTIENT, NULL},
    {"//", 2, arithmetic, OP_FLOOR_DIV, UNITS_UNKNOWN, NULL},
    {"%", 2, arithmetic, OP_MOD, UNITS_UNKNOWN, NULL},
    {"**", 2, power, OP_POW, UNITS_POWER, NULL},
    {"+", 1, identity, OP_ADD, UNITS_SAME, NULL},
    {"-", 1, arithmetic, OP_NEGATE, UNITS_SAME, NULL},
    {"<", 2, comparison, OP_LESS, UNITS_COMPARED, ">"},
    {"<=", 2, comparison, OP_LESS_EQUAL, UNITS_COMPARED, ">="},
    {"==", 2, comparison, OP_EQUAL, UNITS_COMPARED, NULL},
    {"!=", 2, comparison, OP_NOT_EQUAL, UNITS_COMPARED, NULL},
    {"&", 2, bitwise, OP_AND, UNITS_NONE, NULL},
    {"|", 2, bitwise, OP_OR, UNITS_NONE, NULL},
    {"~", 1, bitwise, OP_XOR, UNITS_NONE, NULL},
    {"and", 2, logic, OP_AND, UNITS_NONE, NULL},
    {"or", 2, logic, OP_OR, UNITS_NONE, NULL},
    {"not", 1, logic, OP_XOR, UNITS_NONE, NULL},
    {"abs", 1, arithmetic, OP_ABS, UNITS_SAME, "absolute"},
    {"sqrt", 1, function, OP_SQRT, UNITS_ROOT, NULL},
    {"floor", 1, rounding, OP_FLOOR, UNITS_SAME, NULL},
    {"ceil", 1, rounding, OP_CEIL, UNITS_SAME, NULL},
    {"round", 1, rounding, OP_ROUND, UNITS_SAME, NULL},
    {"minimum", 2, arithmetic, OP_MINIMUM, UNITS_SAME, NULL},
    {"maximum", 2, arithmetic, OP_MAXIMUM, UNITS_SAME, NULL},
    {"clip", 3, clip, OP_MINIMUM, UNITS_SAME, NULL},
    {"where", 3, where, OP_WHERE, UNITS_BRANCHES, NULL},
    {"isnan", 1, classify, OP_NOT_EQUAL, UNITS_NONE, NULL},
    {"isfinite", 1, classify, OP_EQUAL, UNITS_NONE, NULL},
    {"isinf", 1, is_infinite, OP_EQUAL, UNITS_NONE, NULL},
    {"sign", 1, sign, OP_LESS, UNITS_NONE, NULL},
    {"ismissing", 1, classify, OP_IS_MISSING, UNITS_NONE, NULL},
    {"radians", 1, angle, OP_MUL, UNITS_UNKNOWN, "deg2rad"},
    {"degrees", 1, angle, OP_DIV, UNITS_UNKNOWN, "rad2deg"},
    {"exp", 1, function, OP_EXP, UNITS_NONE, NULL},
    {"log", 1, function, OP_LOG, UNITS_UNKNOWN, NULL},
    {"log10", 1, function, OP_LOG10, UNITS_UNKNOWN, NULL},
    {"sin", 1, function, OP_SIN, UNITS_NONE, NULL},
    {"cos", 1, function, OP_COS, UNITS_NONE, NULL},
    {"tan", 1, function, OP_TAN, UNITS_NONE, NULL},
    {"atan2", 2, function, OP_ATAN2, UNITS_UNKNOWN, "arctan2"},
    {"hypot", 2, function, OP_HYPOT, UNITS_SAME, NULL},
    {"tanh", 1, function, OP_TANH, UNITS_NONE, NULL},
    {"bool", 1, to_truth, OP_NOT_EQUAL, UNITS_NONE, NULL},
};

/* One of the right name, and if there is one, of the right number of arguments. Null if none. */
static const struct callable *find(const struct syntax *node)
{
    static const struct callable a_cast = {"", 1, cast, OP_CAST, UNITS_SAME, NULL};
    enum dtype type;
    const struct callable *found = type_named(node->name, &type) ? &a_cast : NULL;
    for (const struct callable *one = callables; one < callables + COUNT_OF(callables); one++)
        if ((texts_equal(one->name, node->name) || texts_equal(one->other_name, node->name)) &&
            (!found || one->arguments == node->arguments))
            found = one;
    return found;
}

bool typing_check_call(const struct syntax *node, struct error *error)
{
    const struct callable *callable = find(node);
    char list[768] = "";
    for (size_t i = 0; i < COUNT_OF(callables); i++)
        if (syntax_name_length(callables[i].name) > 0 && callables[i].build != logic)
            text_append(list, sizeof list, "%s, ", callables[i].name);
    stage_terms_list_functions(list, sizeof list);
    if (!callable)
        return FAIL_AT(error, node,
                       "unknown function %s; the functions are %sindex, and types such as float64",
                       node->name, list);
    return callable->arguments == node->arguments ||
           FAIL_AT(error, node, "%s takes %d argument%s", node->name, callable->arguments,
                   callable->arguments > 1 ? "s" : "");
}

enum units_rule typing_units_rule(const struct syntax *node)
{
    return find(node)->units;
}

/* For a result that fits. Only 0, 1 and -1 have such powers from the 128th on. */
static int128 fold_integers(enum op op, int128 x, int128 y)
{
    if (op == OP_NEGATE)
        return -x;
    if (op == OP_MOD || op == OP_FLOOR_DIV) {
        const bool crosses = x % y != 0 && (x % y < 0) != (y < 0);
        return op == OP_MOD ? x % y + (crosses ? y : 0) : x / y - crosses;
    }
    if (op != OP_POW)
        return NATIVE_APPLY(op, x, y);
    int128 power = 1;
    for (int i = 0; i < (y < 128 ? y : 128 + y % 2); i++)
        power *= x;
    return power;
}

/* Arithmetic on numbers alone gives a number again, as in Python. An integer that is too large for
 * one here becomes a float. */
static bool fold(const struct call *call, struct number *result)
{
    const struct number x = call->argument[0].number,
                        y = call->argument[call->node->arguments - 1].number;
    const enum op op = call->op;
    if ((op == OP_MOD || op == OP_FLOOR_DIV) && y.is_integer && x.is_integer && y.integer == 0)
        return FAIL_AT(call->error, call->node, "an integer is divided by zero");
    result->real = op == OP_POW
                       ? real_pow(x.real, y.real)
                       : double_of_bits(double_result(op, DTYPE_FLOAT64, bits_of_double(x.real),
                                                      bits_of_double(y.real)));
    result->is_integer = x.is_integer && y.is_integer && op != OP_DIV &&
                         fabs(result->real) < 0x1p120 && !(op == OP_POW && y.integer < 0);
    if (result->is_integer) {
        result->integer = fold_integers(op, x.integer, y.integer);
        result->real = (double)result->integer;
    }
    return true;
}

bool typing_check_condition(const struct syntax *node, struct typed typed, struct error *error)
{
    return !typed.is_complement ||
           FAIL_AT(error, node,
                   "~ turns over all the bits of an integer, so it is true of both 0 and 1; write "
                   "not x, or x == 0");
}

/* How many of its first arguments it takes as true or false. */
static int conditions_of(const struct callable *callable)
{
    return callable->build == logic ? callable->arguments
                                    : callable->build == where || callable->build == to_truth;
}

static bool gives_complement(const struct call *call)
{
    const struct typed *argument = call->argument;
    return call->op == OP_XOR   ? !call->result.is_truth
           : call->op == OP_AND ? argument[0].is_complement && argument[1].is_complement
                                : argument[0].is_complement || argument[1].is_complement;
}

bool typing_call(struct graph *graph, const struct syntax *node, const struct typed *argument,
                 bool in_mask, struct typed *result, struct error *error)
{
    const struct callable *callable = find(node);
    struct call call = {graph, node, argument, callable->op, {0}, error, in_mask};
    const bool of_numbers = argument[0].is_number && argument[node->arguments - 1].is_number &&
                            strchr("+-*/%", *node->name);
    *result = (struct typed){.is_number = of_numbers, .number = argument->number};
    if (of_numbers)
        return callable->build == identity || fold(&call, &result->number);
    for (int i = 0; i < conditions_of(callable); i++)
        if (!typing_check_condition(node->argument[i], argument[i], error))
            return false;
    bool ok = callable->build(&call);
    result->is_complement = callable->build == bitwise && gives_complement(&call);
    result->value = call.result;
    return ok;
}
