/* Element types, and what one stored element means. An element travels as its bits,
 * zero-extended to 64. */
#pragma once

#include "kernels/common/portable.h"

enum dtype {
    DTYPE_INT8,
    DTYPE_INT16,
    DTYPE_INT32,
    DTYPE_INT64,
    DTYPE_UINT8,
    DTYPE_UINT16,
    DTYPE_UINT32,
    DTYPE_UINT64,
    DTYPE_FLOAT16, /* stored, but never computed in */
    DTYPE_FLOAT32,
    DTYPE_FLOAT64,
};

enum { DTYPE_COUNT = DTYPE_FLOAT64 + 1, MAX_MARKERS = 16 };

/* Runs the statement with TYPE as a constant. */
#define TYPE_CASE(constant, statement)                                                             \
    case constant: {                                                                               \
        const enum dtype TYPE = constant;                                                          \
        statement;                                                                                 \
    } break;
#define WITH_TYPE(type, statement)                                                                 \
    switch (type) {                                                                                \
        TYPE_CASE(DTYPE_INT8, statement)                                                           \
        TYPE_CASE(DTYPE_INT16, statement)                                                          \
        TYPE_CASE(DTYPE_INT32, statement)                                                          \
        TYPE_CASE(DTYPE_INT64, statement)                                                          \
        TYPE_CASE(DTYPE_UINT8, statement)                                                          \
        TYPE_CASE(DTYPE_UINT16, statement)                                                         \
        TYPE_CASE(DTYPE_UINT32, statement)                                                         \
        TYPE_CASE(DTYPE_UINT64, statement)                                                         \
        TYPE_CASE(DTYPE_FLOAT16, statement)                                                        \
        TYPE_CASE(DTYPE_FLOAT32, statement)                                                        \
        TYPE_CASE(DTYPE_FLOAT64, statement)                                                        \
    }

/* How an array stores its values: the type, the elements that stand for "missing", and packing. */
struct encoding {
    enum dtype type;
    int markers;
    bool nan_missing;
    bool packed; /* a value is element * scale + offset */
    double scale, offset;
    uint64_t marker[MAX_MARKERS]; /* bits */
};

PORTABLE bool dtype_is_float(enum dtype type)
{
    return type >= DTYPE_FLOAT16;
}

PORTABLE bool dtype_is_signed(enum dtype type)
{
    return type <= DTYPE_INT64;
}

PORTABLE size_t dtype_size(enum dtype type)
{
    return (size_t)1 << (dtype_is_float(type) ? type - DTYPE_FLOAT16 + 1 : type % 4);
}

/* The narrowest type that holds a type's values and can be written. */
PORTABLE enum dtype dtype_writable(enum dtype type)
{
    return type == DTYPE_FLOAT16 ? DTYPE_FLOAT32 : type;
}

/* True for the two types whose values a double cannot always hold. */
PORTABLE bool dtype_is_64_bit_integer(enum dtype type)
{
    return type == DTYPE_INT64 || type == DTYPE_UINT64;
}

/* The range of an integer type. */
PORTABLE uint64_t dtype_highest(enum dtype type)
{
    return UINT64_MAX >> (64 - 8 * dtype_size(type) + dtype_is_signed(type));
}

PORTABLE int64_t dtype_lowest(enum dtype type)
{
    return dtype_is_signed(type) ? -(int64_t)dtype_highest(type) - 1 : 0;
}

PORTABLE bool dtype_holds(enum dtype type, int128 value)
{
    return value >= dtype_lowest(type) && value <= (int128)dtype_highest(type);
}

PORTABLE uint64_t element_load(enum dtype type, const void *data, size_t index)
{
    switch (dtype_size(type)) {
    case 1:
        return ((const uint8_t *)data)[index];
    case 2:
        return ((const uint16_t *)data)[index];
    case 4:
        return ((const uint32_t *)data)[index];
    default:
        return ((const uint64_t *)data)[index];
    }
}

PORTABLE void element_store(enum dtype type, uint64_t bits, void *data, size_t index)
{
    switch (dtype_size(type)) {
    case 1:
        ((uint8_t *)data)[index] = (uint8_t)bits;
        break;
    case 2:
        ((uint16_t *)data)[index] = (uint16_t)bits;
        break;
    case 4:
        ((uint32_t *)data)[index] = (uint32_t)bits;
        break;
    default:
        ((uint64_t *)data)[index] = bits;
    }
}

/* An integer element, extended to 64 bits by its sign. A uint64 keeps its bits. */
PORTABLE int64_t element_extended(enum dtype type, uint64_t bits)
{
    switch (type) {
    case DTYPE_INT8:
        return (int8_t)bits;
    case DTYPE_INT16:
        return (int16_t)bits;
    case DTYPE_INT32:
        return (int32_t)bits;
    default:
        return (int64_t)bits;
    }
}

PORTABLE int128 element_integer(enum dtype type, uint64_t bits)
{
    return dtype_is_signed(type) ? (int128)element_extended(type, bits) : (int128)bits;
}

PORTABLE uint64_t element_of_integer(enum dtype type, int128 value)
{
    return (uint64_t)value & UINT64_MAX >> (64 - 8 * dtype_size(type));
}

/* Moved into a float32's fields, a float16 is 2^112 too small, subnormals included. */
PORTABLE float float_of_half(uint32_t bits)
{
    uint32_t moved = (bits & 0x7fff) << 13;
    uint32_t finite = bits_of_float(float_of_bits(moved) * 0x1p112f);
    return float_of_bits((moved >= 0x0f800000 ? moved | 0x7f800000 : finite) | (bits >> 15) << 31);
}

/* Exact, except for 64-bit integers beyond 2^53. */
PORTABLE double element_real(enum dtype type, uint64_t bits)
{
    switch (type) {
    case DTYPE_FLOAT64:
        return double_of_bits(bits);
    case DTYPE_FLOAT32:
        return float_of_bits((uint32_t)bits);
    case DTYPE_FLOAT16:
        return float_of_half((uint32_t)bits);
    case DTYPE_UINT64:
        return (double)bits;
    case DTYPE_INT64:
        return (double)(int64_t)bits;
    case DTYPE_UINT32:
        return (uint32_t)bits;
    default:
        return (int32_t)element_extended(type, bits);
    }
}

/* To nearest, with ties to even. The sum with a power of two rounds the magnitude, and leaves it in
 * the low bits as a count of the float16's last places. */
PORTABLE uint64_t half_of_real(double value)
{
    const uint64_t bits = bits_of_double(value), magnitude = bits & ~SIGN_BIT,
                   sign = bits >> 63 << 15;
    const uint64_t exponent = magnitude >> 52 < 1023 - 14 ? 1023 - 14 : magnitude >> 52;
    if (exponent > 1023 + 15)
        return value != value ? 0x7e00 : sign | 0x7c00;
    const uint64_t places =
        bits_of_double(double_of_bits(magnitude) + double_of_bits((exponent + 42) << 52)) & 0xfff;
    return sign | (((exponent - (1023 - 14)) << 10) + places);
}

/* The element nearest to `value`, with every NaN in one form. An integer type must hold it. */
PORTABLE uint64_t element_of_real(enum dtype type, double value)
{
    switch (type) {
    case DTYPE_FLOAT64:
        return value != value ? UINT64_C(0x7ff8000000000000) : bits_of_double(value);
    case DTYPE_FLOAT32:
        return value != value ? 0x7fc00000 : bits_of_float((float)value);
    case DTYPE_FLOAT16:
        return half_of_real(value);
    case DTYPE_UINT64:
    case DTYPE_UINT32:
        return (uint64_t)value;
    case DTYPE_INT64:
        return (uint64_t)(int64_t)value;
    default:
        return (uint32_t)(int32_t)value & UINT32_MAX >> (32 - 8 * dtype_size(type));
    }
}

PORTABLE bool element_is_nan(enum dtype type, uint64_t bits)
{
    switch (type) {
    case DTYPE_FLOAT64:
        return (bits & ~SIGN_BIT) > UINT64_C(0x7ff0000000000000);
    case DTYPE_FLOAT32:
        return ((uint32_t)bits & 0x7fffffff) > 0x7f800000;
    case DTYPE_FLOAT16:
        return ((uint32_t)bits & 0x7fff) > 0x7c00;
    default:
        return false;
    }
}

/* Keys order as the values do, with -0.0 below 0.0. */
PORTABLE uint64_t key_of_real(double value)
{
    uint64_t bits = bits_of_double(value);
    return bits ^ ((uint64_t)((int64_t)bits >> 63) | SIGN_BIT);
}

PORTABLE uint64_t element_key(enum dtype type, uint64_t bits)
{
    if (dtype_is_64_bit_integer(type))
        return dtype_is_signed(type) ? bits ^ SIGN_BIT : bits;
    return key_of_real(element_real(type, bits));
}

/* The inverse of element_key. A float16 comes back as a float32. */
PORTABLE uint64_t element_of_key(enum dtype type, uint64_t key)
{
    if (dtype_is_64_bit_integer(type))
        return element_key(type, key);
    return element_of_real(dtype_writable(type),
                           double_of_bits(key & SIGN_BIT ? key ^ SIGN_BIT : ~key));
}

PORTABLE bool encoding_has_missing(const struct encoding *encoding)
{
    return encoding->markers > 0 || encoding->nan_missing;
}

/* True if the elements are the values. */
PORTABLE bool encoding_is_plain(const struct encoding *encoding)
{
    return !encoding_has_missing(encoding) && !encoding->packed;
}

PORTABLE bool encoding_is_integer(const struct encoding *encoding)
{
    return !dtype_is_float(encoding->type) && !encoding->packed;
}

PORTABLE bool encoding_marks(const struct encoding *encoding, uint64_t bits)
{
    bool marked = false;
    for (int i = 0; i < encoding->markers; i++)
        marked |= bits == encoding->marker[i];
    return marked;
}

/* True if they have one type, and the same elements are missing in both. */
PORTABLE bool encodings_mark_alike(const struct encoding *a, const struct encoding *b)
{
    bool equal = a->type == b->type && a->nan_missing == b->nan_missing && a->markers == b->markers;
    for (int i = 0; equal && i < a->markers; i++)
        equal = encoding_marks(b, a->marker[i]);
    return equal;
}

PORTABLE bool element_is_missing(const struct encoding *encoding, uint64_t bits)
{
    return encoding_marks(encoding, bits) ||
           (encoding->nan_missing && element_is_nan(encoding->type, bits));
}

/* What is written for a missing element. Without a marker it is zero, which a sum may add. */
PORTABLE uint64_t encoding_filler(const struct encoding *encoding)
{
    if (encoding->nan_missing)
        return element_of_real(encoding->type, NAN);
    return encoding->markers > 0 ? encoding->marker[0] : 0;
}

/* Two roundings, as NumPy's `element * scale + offset` has. */
PORTABLE double encoding_unpack(const struct encoding *encoding, double element)
{
    return encoding->packed ? element * encoding->scale + encoding->offset : element;
}
