#include "src/reduce/quantiles.h"

#include "kernels/common/estimate.h"
#include "src/core/dtype.h"
#include "src/core/sorted.h"

const char *const quantile_method_names[METHOD_COUNT] = {"linear", "lower", "higher", "nearest"};

/* As NumPy has it: at q * (values - 1), and for "nearest" with ties to an even rank. */
static uint64_t lower_rank(enum quantile_method method, struct fraction q, uint64_t values,
                           struct fraction *share)
{
    const uint128 place = (uint128)q.above * (values - 1);
    const uint64_t rank = (uint64_t)(place / q.below), rest = (uint64_t)(place % q.below);
    *share = (struct fraction){method == METHOD_LINEAR ? rest : 0, q.below};
    return rank + (method == METHOD_HIGHER
                       ? rest > 0
                       : method == METHOD_NEAREST && 2 * rest + rank % 2 > q.below);
}

void targets_choose(struct targets *targets, const struct quantiles *quantiles, uint64_t values)
{
    uint64_t lower[MAX_QUANTILES];
    size_t count = 0;
    if (targets->values == values)
        return;
    targets->values = values;
    for (int i = 0; i < quantiles->count; i++) {
        struct fraction *share = &targets->of_quantile[i].share;
        targets->rank[count++] = lower[i] =
            lower_rank(quantiles->method, quantiles->q[i], values, share);
        if (share->above > 0)
            targets->rank[count++] = lower[i] + 1;
    }
    const size_t distinct = make_distinct((int64_t *)targets->rank, count);
    for (int i = 0; i < quantiles->count; i++) {
        const int target = (int)count_up_to(targets->rank, distinct, lower[i]) - 1;
        targets->of_quantile[i].lower = target;
        targets->of_quantile[i].upper = target + (targets->of_quantile[i].share.above > 0);
    }
    for (size_t i = distinct; distinct > 0 && i < (size_t)quantiles_targets(quantiles); i++)
        targets->rank[i] = targets->rank[distinct - 1];
}

/* NaN unless doubles can tell. */
static double estimate_between(const struct encoding *encoding, uint64_t lower, uint64_t upper,
                               struct fraction share)
{
    const double low = element_real(encoding->type, lower),
                 high = element_real(encoding->type, upper);
    struct running sum = {{0, 0, 0}, 0};
    if (share.below >> 53 ||
        (dtype_is_64_bit_integer(encoding->type) && fmax(fabs(low), fabs(high)) >= 0x1p53))
        return NAN;
    running_add_product(&sum, low, (double)(share.below - share.above));
    running_add_product(&sum, high, (double)share.above);
    sum = normalised(PRODUCT_LEVELS, sum);
    if (encoding->packed)
        sum = unpacked_sum(sum, (double)share.below, encoding->scale, encoding->offset);
    return nearest_or_nan(divided(sum, (double)share.below));
}

struct rounded quantile_between(enum dtype type, const struct encoding *encoding, uint64_t lower,
                                uint64_t upper, struct fraction share)
{
    const enum dtype stored = encoding->type;
    if (lower == upper && type == dtype_of_values(encoding))
        return (struct rounded){
            ROUNDED_ELEMENT, round_extreme(element_key(stored, lower), encoding), {""}};
    if (lower == upper && dtype_is_float(stored))
        return round_key(type, element_key(stored, lower), encoding);
    const double estimate =
        type == DTYPE_FLOAT64 ? estimate_between(encoding, lower, upper, share) : NAN;
    if (estimate == estimate)
        return (struct rounded){ROUNDED_ELEMENT, bits_of_double(estimate), {""}};
    struct exact sum = {{0}};
    exact_add_product(&sum, term_of_element(stored, lower),
                      term_of_element(DTYPE_UINT64, share.below - share.above));
    exact_add_product(&sum, term_of_element(stored, upper),
                      term_of_element(DTYPE_UINT64, share.above));
    return round_sum(type, &sum, encoding, share.below, share.below);
}
