#include "src/write/precision.h"

#include "src/codec/bytes.h"
#include "src/core/real.h"

#include <math.h>

/* The bytes are moved one by one, since the two arrays overlap. */
static bool narrow_to_halves(enum dtype type, char *data, size_t count, struct error *error)
{
    const size_t item = dtype_size(type);
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, data + i * item, item);
        const double value = element_real(type, bits);
        const uint16_t half = (uint16_t)half_of_real(value);
        if (isfinite(value) && isinf(float_of_half(half)))
            return FAIL(error, "a result, %s, does not fit in --out-dtype float16",
                        text_real(value).text);
        memcpy(data + i * sizeof half, &half, sizeof half);
    }
    return true;
}

PORTABLE void round_as(enum dtype type, int markers, struct bit_rounding rounding, void *data,
                       size_t count)
{
    for (size_t i = 0; i < count; i++)
        element_store(type, bits_rounded(type, markers, &rounding, element_load(type, data, i)),
                      data, i);
}

static void round_elements(struct bit_rounding rounding, void *data, size_t count)
{
    const enum dtype type = rounding.encoding.type;
    const int markers = rounding.encoding.markers;
    if (type == DTYPE_FLOAT32 && markers == 0)
        round_as(DTYPE_FLOAT32, 0, rounding, data, count);
    else if (type == DTYPE_FLOAT32 && markers == 1)
        round_as(DTYPE_FLOAT32, 1, rounding, data, count);
    else
        round_as(type, markers, rounding, data, count);
}

struct bit_rounding precision_rounding(const struct result_variable *variable)
{
    const int all = mantissa_bits(variable->encoding.type), kept = variable->kept_bits;
    return (struct bit_rounding){kept > 0 && kept < all ? all - kept : 0, variable->encoding,
                                 (double)variable->valid.lowest, (double)variable->valid.highest};
}

bool precision_apply(const struct result_variable *variable, void *data, size_t count,
                     struct error *error)
{
    const enum dtype type = variable->encoding.type;
    if (variable->computed != type && !narrow_to_halves(variable->computed, data, count, error))
        return false;
    const struct bit_rounding rounding = precision_rounding(variable);
    if (rounding.dropped > 0)
        round_elements(rounding, data, count);
    if (variable->is_swapped)
        bytes_swap(data, count * dtype_size(type), dtype_size(type));
    return true;
}
