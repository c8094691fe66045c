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

/* Rounds to nearest, with ties to even. An element stays as it is if it is not finite or is
 * missing, or if it would become so. The loop has no branch, so that it vectorises. */
PORTABLE void round_as(enum dtype type, int markers, const struct result_variable *variable,
                       void *data, size_t count)
{
    const int dropped = mantissa_bits(type) - variable->kept_bits;
    const uint64_t below = (UINT64_C(1) << dropped) - 1,
                   magnitude = UINT64_MAX >> (65 - 8 * dtype_size(type)),
                   infinity = magnitude >> mantissa_bits(type) << mantissa_bits(type);
    const double lowest = (double)variable->valid.lowest, highest = (double)variable->valid.highest;
    const struct encoding encoding = variable->encoding;
    for (size_t i = 0; i < count; i++) {
        const uint64_t bits = element_load(type, data, i),
                       rounded = (bits + below / 2 + (bits >> dropped & 1)) & ~below;
        const double before = element_real(type, bits), after = element_real(type, rounded);
        bool stays = ((bits & magnitude) >= infinity) | ((rounded & magnitude) >= infinity) |
                     (before < lowest) | (before > highest) | (after < lowest) | (after > highest);
        for (int k = 0; k < markers; k++)
            stays |= (bits == encoding.marker[k]) | (rounded == encoding.marker[k]);
        element_store(type, stays ? bits : rounded, data, i);
    }
}

static void round_elements(const struct result_variable *variable, void *data, size_t count)
{
    const enum dtype type = variable->encoding.type;
    const int markers = variable->encoding.markers;
    if (type == DTYPE_FLOAT32 && markers == 0)
        round_as(DTYPE_FLOAT32, 0, variable, data, count);
    else if (type == DTYPE_FLOAT32 && markers == 1)
        round_as(DTYPE_FLOAT32, 1, variable, data, count);
    else
        round_as(type, markers, variable, data, count);
}

bool precision_apply(const struct result_variable *variable, void *data, size_t count,
                     struct error *error)
{
    const enum dtype type = variable->encoding.type;
    if (variable->computed != type && !narrow_to_halves(variable->computed, data, count, error))
        return false;
    if (variable->kept_bits > 0 && variable->kept_bits < mantissa_bits(type))
        round_elements(variable, data, count);
    if (variable->is_swapped)
        bytes_swap(data, count * dtype_size(type), dtype_size(type));
    return true;
}
