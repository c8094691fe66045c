/* Comparing two inputs, neither of which is packed.
 *
 * The totals keep the bits of the largest absolute difference as `highest`, and those of the
 * largest relative one as `lowest`. The totals behind them take the pairs of finite numbers. */
#pragma once

#include "kernels/common/cells.h"

struct difference {
    double absolute, relative; /* 0 unless both are numbers */
    bool differs, nan_mismatch, missing_mismatch;
    bool is_summed, both_missing;
};

PORTABLE double relative_difference(double absolute, double magnitude)
{
    return absolute == 0 ? 0 : absolute / magnitude;
}

/* |x - y|, rounded once. `*more` is true if the exact value is above that. Only a 64-bit integer
 * has a lower half. The small parts are added with rounding to odd, which cannot make a false tie.
 */
PORTABLE double distance_of(struct halves x, struct halves y, bool *more)
{
    double high = x.high, low = x.low - y.low;
    const double rest = two_sum(&high, -y.high);
    *more = false;
    /* Past any two integers' distance the rest is of no use, and may have overflowed. */
    if (x.low == 0 && y.low == 0 && (fabs(high) < 0x1p53 || fabs(high) >= 0x1p66))
        return fabs(high);
    const double dropped = two_sum(&low, rest);
    if (dropped != 0 && bits_of_double(low) % 2 == 0)
        low = double_of_bits(bits_of_double(low) + ((dropped < 0) == (low < 0) ? 1 : UINT64_MAX));
    const double beyond = two_sum(&high, low);
    *more = beyond != 0 && (beyond < 0) == (high < 0);
    return fabs(high);
}

/* This defines a comparison. Two elements that are not numbers are equal, whichever of NaN and
 * missing each is: files differ in which they write. */
PORTABLE struct difference difference_at(const struct task *task, const void *a, const void *b,
                                         size_t index)
{
    const struct encoding *first = &task->input[0], *second = &task->input[1];
    const uint64_t p = element_load(first->type, a, index),
                   q = element_load(second->type, b, index);
    const bool p_missing = element_is_missing(first, p), q_missing = element_is_missing(second, q);
    const bool p_number = !p_missing && !element_is_nan(first->type, p);
    const bool q_number = !q_missing && !element_is_nan(second->type, q);
    struct difference result = {0,     0,     p_number != q_number,  false,
                                false, false, !p_number && !q_number};
    if (!p_number || !q_number) {
        result.missing_mismatch = result.differs && (p_missing || q_missing);
        result.nan_mismatch = result.differs && !result.missing_mismatch;
        return result;
    }
    const struct halves x = halves_of(first, false, p), y = halves_of(second, false, q);
    result.is_summed = both_finite(x.high, y.high);
    if (!result.is_summed) {
        result.differs = x.high != y.high;
        result.absolute = result.relative = result.differs ? INFINITY : 0;
        return result;
    }
    bool more;
    const double magnitude = fabs(element_real(second->type, q)),
                 tolerance = task->atol + task->rtol * magnitude;
    const bool integers = !dtype_is_float(first->type) && !dtype_is_float(second->type);
    result.absolute = distance_of(x, y, &more);
    result.relative = relative_difference(result.absolute, magnitude);
    result.differs =
        result.absolute > tolerance || (integers && more && result.absolute == tolerance);
    return result;
}

/* What a thread has seen of some pairs. Start from a zeroed one. */
struct differences {
    uint32_t different, nan_mismatches, missing_mismatches, both_missing, unsummed;
    uint64_t absolute, relative; /* bits */
};

PORTABLE void differences_take(struct differences *seen, struct difference one)
{
    seen->different += one.differs;
    seen->nan_mismatches += one.nan_mismatch;
    seen->missing_mismatches += one.missing_mismatch;
    seen->both_missing += one.both_missing;
    seen->unsummed += !one.is_summed;
    seen->absolute = larger_key(seen->absolute, bits_of_double(one.absolute));
    seen->relative = larger_key(seen->relative, bits_of_double(one.relative));
}

PORTABLE void totals_take_differences(struct totals *totals, struct differences seen)
{
    shared_add(&totals->counted[COUNTED_DIFFERENT], seen.different);
    shared_add(&totals->counted[COUNTED_NAN_MISMATCHES], seen.nan_mismatches);
    shared_add(&totals->counted[COUNTED_MISSING_MISMATCHES], seen.missing_mismatches);
    shared_add(&totals->counted[COUNTED_BOTH_MISSING], seen.both_missing);
    shared_add(&totals->counted[COUNTED_UNSUMMED], seen.unsummed);
    shared_raise(&totals->highest, seen.absolute);
    shared_raise(&totals->lowest, seen.relative);
}
