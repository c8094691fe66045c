#include "src/engine/faults.h"

#include "src/core/dtype.h"
#include "src/reduce/finish.h"

static bool check_fit(const struct request *request, const struct totals *totals,
                      struct error *error)
{
    for (enum dtype type = 0; !dtype_is_float(type); type++) {
        const char *name = dtype_name(type), *wider = dtype_name(dtype_wider(type));
        if (totals->flagged[FLAG_MISFIT + type] == 0)
            continue;
        if (request->conversion.output_typed && type == request->conversion.output_type)
            return FAIL(error,
                        "a value does not fit in %s; use a wider --out-dtype, or --dtype if the "
                        "operands have that type",
                        name);
        return request->operation.symbol && !request->selection.where
                   ? FAIL(error, "a value does not fit in %s; use --dtype %s", name, wider)
                   : FAIL(error,
                          "a value does not fit in %s; convert an operand first, as with %s(x)",
                          name, wider);
    }
    return true;
}

static bool check_markers(const struct query *query, const struct totals *totals,
                          struct error *error)
{
    const enum dtype type = query->format.variable[0].encoding.type;
    if (totals->collisions == 0)
        return true;
    if (query->computation->written != STORE_WRITTEN ||
        (query->request->stage.call && !dtype_is_float(type)))
        return FAIL(error, "a 64-bit integer equals the one that cudist marks missing ones with; "
                           "convert it with float64(x)");
    return dtype_is_float(type)
               ? FAIL(error, COLLISION_TEXT)
               : FAIL(error,
                      "a result equals the %s value that marks missing ones; use --%sdtype %s",
                      dtype_name(type),
                      query->request->operation.symbol && !query->request->conversion.output_typed
                          ? ""
                          : "out-",
                      dtype_name(dtype_wider(type)));
}

static bool check_flags(const struct request *request, const struct totals *totals,
                        struct error *error)
{
    if (totals->flagged[FLAG_UNDEFINED] > 0)
        return FAIL(error, "an integer is divided by zero, or raised to a negative power; convert "
                           "it with float64(x), or guard it with where()");
    if (totals->flagged[FLAG_OVERFLOW] > 0)
        return FAIL(error,
                    "a value does not fit in float32; use float64 for --dtype or --out-dtype");
    if (totals->flagged[FLAG_NEGATIVE_WEIGHT] > 0)
        return FAIL(error, "a weight is negative, which var and std do not take; in float32 so is "
                           "the cosine of 90 degrees, for which write cos(radians(float64(lat)))");
    if (totals->flagged[FLAG_INEXACT] > 0 &&
        (request_window(request) || request->operation.figures & PAIR_FIGURES))
        return FAIL(error,
                    "%s works in float64, which does not hold one of these integers; in an "
                    "expression, float64(x) takes them rounded",
                    request->command);
    return totals->flagged[FLAG_INEXACT] == 0 ||
           FAIL(error, "an unpacked value has more than the 106 bits that cudist holds of one; in "
                       "an expression, float64(NAME) takes the values rounded to float64");
}

bool faults_check(const struct query *query, const struct totals *totals, struct error *error)
{
    return (check_flags(query->request, totals, error) &&
            check_fit(query->request, totals, error) && check_markers(query, totals, error)) ||
           query_blame_inputs(query, error);
}
