#include "src/storage/conventions.h"

#include "src/core/dtype.h"
#include "src/core/units.h"

#include <stdlib.h>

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

static bool too_many_markers(const char *cause, struct error *error)
{
    return FAIL(error, "%s makes more than %d markers of missing values; --raw ignores them", cause,
                MAX_MARKERS);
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
    return room || too_many_markers(name, error);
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

/* Files from before netCDF 4.4 show only by the fill value that their variables got. */
static bool is_netcdf_variable(hid_t dataset, enum dtype type)
{
    if (H5Aexists_by_name(dataset, "/", "_NCProperties", H5P_DEFAULT) > 0 ||
        H5Aexists(dataset, "_Netcdf4Coordinates") > 0 || H5Aexists(dataset, "_Netcdf4Dimid") > 0)
        return true;
    uint64_t fill = 0;
    hid_t creation = H5Dget_create_plist(dataset);
    H5Pget_fill_value(creation, h5_native(type), &fill);
    h5_close(creation);
    return element_load(type, &fill, 0) == dtype_default_fill(type);
}

static bool holds_times(hid_t dataset)
{
    char *text = attribute_text(dataset, "units");
    bool times = text && units_measure_time(text);
    free(text);
    return times;
}

/* Markers that no attribute names. The default fills of integers are not among them, since real
 * data uses those values. */
static bool add_implied_markers(hid_t dataset, struct encoding *encoding, struct error *error)
{
    enum dtype type = encoding->type;
    if ((type == DTYPE_FLOAT32 || type == DTYPE_FLOAT64) && H5Aexists(dataset, "_FillValue") <= 0 &&
        is_netcdf_variable(dataset, type))
        return add_bits(encoding, dtype_default_fill(type)) ||
               too_many_markers("netCDF's default fill value", error);
    if (type == DTYPE_INT64 && holds_times(dataset))
        return add_bits(encoding, SIGN_BIT) || too_many_markers("NumPy's NaT", error);
    return true;
}

bool conventions_read(hid_t dataset, struct encoding *encoding, struct error *error)
{
    enum dtype stored = encoding->type;
    encoding->type = with_stated_sign(dataset, stored);
    encoding->scale = 1;
    return read_markers(dataset, "_FillValue", stored, encoding, error) &&
           read_markers(dataset, "missing_value", stored, encoding, error) &&
           add_implied_markers(dataset, encoding, error) &&
           read_factor(dataset, "scale_factor", &encoding->scale, &encoding->packed, error) &&
           read_factor(dataset, "add_offset", &encoding->offset, &encoding->packed, error);
}

bool conventions_add_marker(struct encoding *encoding, long double value, struct error *error)
{
    return add_marker(encoding, encoding->type, value) || too_many_markers("--missing", error);
}

/* With _Unsigned, the bounds are stored with a sign as the elements are. */
static void take_bound(hid_t dataset, const char *name, int count, int index,
                       const struct encoding *encoding, long double *bound,
                       struct valid_range *range)
{
    struct attribute_numbers numbers;
    if (!attribute_numbers(dataset, name, &numbers) || numbers.count != count ||
        isnan(numbers.value[index]))
        return;
    *bound = numbers.value[index];
    range->unpacked |=
        encoding->packed && dtype_is_float(numbers.type) && !dtype_is_float(encoding->type);
    range->single |= numbers.type == DTYPE_FLOAT32;
    if (*bound < 0 && !dtype_is_float(numbers.type) && !dtype_is_float(encoding->type) &&
        attribute_starts_with(dataset, "_Unsigned", "true"))
        *bound += (long double)dtype_highest(encoding->type) + 1;
}

struct valid_range conventions_valid_range(hid_t dataset, const struct encoding *encoding)
{
    struct valid_range range = {-INFINITY, INFINITY, false, false};
    take_bound(dataset, "valid_min", 1, 0, encoding, &range.lowest, &range);
    take_bound(dataset, "valid_max", 1, 0, encoding, &range.highest, &range);
    take_bound(dataset, "valid_range", 2, 0, encoding, &range.lowest, &range);
    take_bound(dataset, "valid_range", 2, 1, encoding, &range.highest, &range);
    return range;
}

/* MATLAB stores an empty array as the list of its sides, which has the last axis first. */
void conventions_shape(hid_t dataset, struct box *shape)
{
    struct attribute_numbers flag;
    if (!attribute_numbers(dataset, "MATLAB_empty", &flag) || flag.count != 1 || !*flag.value)
        return;
    uint64_t sides[MAX_NDIM], count = box_count(shape);
    bool listed = count <= MAX_NDIM &&
                  H5Dread(dataset, H5T_NATIVE_UINT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, sides) >= 0;
    *shape = (struct box){.ndim = listed ? (int)count : 0};
    for (int d = 0; d < shape->ndim; d++)
        shape->size[d] = sides[count - 1 - d] <= MAX_ARRAY_BYTES ? sides[count - 1 - d] : 0;
    if (box_count(shape) > 0)
        *shape = (struct box){.ndim = 1};
}

bool conventions_pack_alike(const struct encoding *a, const struct encoding *b)
{
    return a->packed == b->packed &&
           (!a->packed || (a->scale == b->scale && a->offset == b->offset));
}

bool conventions_inherit(struct encoding *array, const struct encoding *source, enum dtype stored,
                         struct error *error)
{
    bool converted = dtype_is_float(stored) != dtype_is_float(array->type) ||
                     dtype_size(stored) != dtype_size(array->type);
    bool narrowed = converted && !dtype_is_float(array->type) &&
                    dtype_promoted(stored, array->type) != array->type;
    if ((source->type != stored && converted) || (narrowed && encoding_has_missing(source)))
        return FAIL(error, "its sign or its markers of missing values are lost in converting it to "
                           "the virtual dataset's type; --raw ignores them");
    if (array->packed && source->packed && !conventions_pack_alike(array, source))
        return FAIL(error,
                    "its packing differs from that of its virtual sources; --raw ignores both");
    if (source->type != stored)
        array->type = source->type;
    if (source->packed) {
        array->packed = true;
        array->scale = source->scale;
        array->offset = source->offset;
    }
    array->nan_missing |= source->nan_missing;
    for (int i = 0; i < source->markers; i++) {
        uint64_t bits = source->marker[i];
        if (!add_marker(array, source->type,
                        dtype_is_float(source->type)
                            ? (long double)element_real(source->type, bits)
                            : (long double)element_integer(source->type, bits)))
            return too_many_markers("a virtual source", error);
    }
    return true;
}

/* netCDF's default fill, except that the largest unsigned value is what a detector saturates at,
 * and that netCDF has no float16. */
uint64_t conventions_ensure_marker(struct encoding *encoding)
{
    enum dtype type = encoding->type;
    if (type == DTYPE_FLOAT16 && encoding->markers == 0)
        add_bits(encoding, 0xffff);
    else if (!encoding_has_missing(encoding))
        add_bits(encoding,
                 dtype_default_fill(type) - (!dtype_is_float(type) && !dtype_is_signed(type)));
    return type == DTYPE_FLOAT16 ? encoding->marker[0] : encoding_filler(encoding);
}
