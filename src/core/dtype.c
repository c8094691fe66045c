#include "src/core/dtype.h"

#include <sys/param.h>

const char *dtype_name(enum dtype type)
{
    static const char *const names[DTYPE_COUNT] = {"int8",    "int16",   "int32",  "int64",
                                                   "uint8",   "uint16",  "uint32", "uint64",
                                                   "float16", "float32", "float64"};
    return names[type];
}

enum dtype dtype_of_values(const struct encoding *encoding)
{
    if (encoding->packed)
        return DTYPE_FLOAT64;
    return dtype_writable(encoding->type);
}

enum dtype dtype_wider(enum dtype type)
{
    static const enum dtype by_size[] = {
        [1] = DTYPE_INT16, [2] = DTYPE_INT32, [4] = DTYPE_INT64, [8] = DTYPE_FLOAT64};
    return by_size[dtype_size(type)];
}

enum dtype dtype_promoted(enum dtype a, enum dtype b)
{
    /* The types are declared signed, then unsigned, then floating, each from narrow to wide. */
    enum dtype earlier = MIN(a, b), later = MAX(a, b);
    if (dtype_is_float(later))
        return dtype_is_float(earlier) || dtype_size(earlier) <= 2 ? later : DTYPE_FLOAT64;
    if (dtype_is_signed(earlier) == dtype_is_signed(later))
        return later;
    return dtype_size(earlier) > dtype_size(later) ? earlier : dtype_wider(later);
}

struct encoding dtype_with_marker(enum dtype type)
{
    const uint64_t arbitrary = UINT64_C(0x9e3779b97f4a7c15);
    struct encoding encoding = {.type = type, .markers = 1};
    if (type == DTYPE_FLOAT16 || (!dtype_is_float(type) && !dtype_is_64_bit_integer(type)))
        encoding.type++;
    if (dtype_is_float(type))
        *encoding.marker = element_of_real(encoding.type, NAN) | (arbitrary & 0xfffff);
    else
        *encoding.marker = dtype_is_64_bit_integer(type) ? arbitrary : dtype_highest(encoding.type);
    return encoding;
}

/* For floats, netCDF's 9.9692099683868690e36 is 15 * 2^119, which both types hold exactly. A signed
 * type has its least value plus 1 and an unsigned one its greatest; the 64-bit types have the next
 * value inward. */
uint64_t dtype_default_fill(enum dtype type)
{
    if (dtype_is_float(type))
        return element_of_real(type, type == DTYPE_FLOAT16 ? NAN : 15 * 0x1p119);
    int128 inward = dtype_is_64_bit_integer(type);
    return element_of_integer(type, dtype_is_signed(type) ? dtype_lowest(type) + 1 + inward
                                                          : dtype_highest(type) - inward);
}
