#include "src/storage/conventions.h"

#include "src/storage/attribute.h"

static enum dtype with_stated_sign(hid_t dataset, enum dtype type)
{
    if (dtype_is_signed(type) && attribute_starts_with(dataset, "_Unsigned", "true"))
        return type + DTYPE_UINT8;
    if (!dtype_is_float(type) && attribute_starts_with(dataset, "_Unsigned", "false"))
        return type % DTYPE_UINT8;
    return type;
}

/* Rounds to nearest. */
static uint64_t half_of_real(double value)
{
    double magnitude = fabs(value);
    uint64_t bits = 0x7c00;
    if (magnitude < 0x1p16) {
        int exponent = magnitude < 0x1p-14 ? -14 : ilogb(magnitude);
        bits = (uint64_t)rint(ldexp(magnitude, 10 - exponent)) + ((uint64_t)(exponent + 14) << 10);
    }
    return signbit(value) ? bits | 0x8000 : bits;
}

static bool add_bits(struct encoding *encoding, uint64_t bits)
{
    if (encoding_marks(encoding, bits))
        return true;
    if (encoding->markers == MAX_MARKERS)
        return false;
    encoding->marker[encoding->markers++] = bits;
    return true;
}

/* A marker in a wider float type is rounded to the dataset's, as it was when it was stored there.
 * One that no element can equal is dropped. Returns false if there is no room. */
static bool add_marker(struct encoding *encoding, enum dtype stored, long double value)
{
    enum dtype type = encoding->type;
    if (!dtype_is_float(type)) {
        if (!(fabsl(value) < 0x1p65L) || value != truncl(value))
            return true;
        int128 integer = (int128)value;
        return !(dtype_holds(type, integer) || dtype_holds(stored, integer)) ||
               add_bits(encoding, element_of_integer(type, integer));
    }
    if (isnan(value)) {
        encoding->nan_missing = true;
        return true;
    }
    uint64_t bits =
        type == DTYPE_FLOAT16 ? half_of_real((double)value) : element_of_real(type, (double)value);
    double rounded = element_real(type, bits);
    if ((isinf(rounded) || rounded == 0) && rounded != value)
        return true;
    uint64_t sign = UINT64_C(1) << (8 * dtype_size(type) - 1);
    return add_bits(encoding, bits) && (rounded != 0 || add_bits(encoding, bits ^ sign));
}

/* An attribute that is not a number, such as "n/a", marks nothing. */
static bool read_markers(hid_t dataset, const char *name, enum dtype stored,
                         struct encoding *encoding, struct error *error)
{
    struct attribute_numbers numbers;
    if (!attribute_numbers(dataset, name, &numbers))
        return true;
    bool room = numbers.count <= MAX_MARKERS;
    for (int i = 0; room && i < numbers.count; i++)
        room = add_marker(encoding, stored, numbers.value[i]);
    return room ||
           FAIL(error, "%s makes more than %d markers of missing values; --raw ignores them", name,
                MAX_MARKERS);
}

static bool read_factor(hid_t dataset, const char *name, double *factor, bool *present,
                        struct error *error)
{
    struct attribute_numbers numbers;
    if (!attribute_numbers(dataset, name, &numbers) || numbers.count > 1 ||
        (numbers.count == 1 && !isfinite((double)numbers.value[0])))
        return FAIL(error, "%s is not one finite number; --raw ignores it", name);
    if (numbers.count == 1) {
        *factor = (double)numbers.value[0];
        *present = true;
    }
    return true;
}

bool conventions_read(hid_t dataset, struct encoding *encoding, struct error *error)
{
    enum dtype stored = encoding->type;
    encoding->type = with_stated_sign(dataset, stored);
    encoding->scale = 1;
    return read_markers(dataset, "_FillValue", stored, encoding, error) &&
           read_markers(dataset, "missing_value", stored, encoding, error) &&
           read_factor(dataset, "scale_factor", &encoding->scale, &encoding->packed, error) &&
           read_factor(dataset, "add_offset", &encoding->offset, &encoding->packed, error);
}
