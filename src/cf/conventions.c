#include "src/cf/conventions.h"

#include "src/cf/clock.h"
#include "src/core/dtype.h"
#include "src/core/real.h"
#include "src/format/file.h"

#include <stdio.h>
#include <stdlib.h>

/* valid_range has both bounds, and wins over the attribute for one. */
static bool read_bound(struct variable *variable, int side, long double *bound, enum dtype *type)
{
    struct attribute_numbers numbers;
    const bool has_both =
        attribute_numbers(variable, "valid_range", &numbers) && numbers.count == 2;
    if (!has_both && !(attribute_numbers(variable, side ? "valid_max" : "valid_min", &numbers) &&
                       numbers.count == 1))
        return false;
    *bound = numbers.value[has_both ? side : 0];
    *type = numbers.type;
    return !isnan(*bound);
}

/* netCDF-3 has only signed bytes, and its guide has a range of 0 to 255 say that they are not.
 * Stored as bytes themselves, those bounds are 0 and -1. */
static bool has_unsigned_range(struct variable *variable)
{
    long double lowest = 0, highest;
    enum dtype type;
    const bool has_lowest = read_bound(variable, 0, &lowest, &type);
    return read_bound(variable, 1, &highest, &type) && lowest >= 0 && highest <= UINT8_MAX &&
           (highest > INT8_MAX
                ? !dtype_is_float(type) || !attribute_exists(variable, "scale_factor")
                : has_lowest && highest < 0);
}

static enum dtype with_stated_sign(struct variable *variable, enum dtype type)
{
    if (type == DTYPE_INT8 && !attribute_exists(variable, "_Unsigned") &&
        has_unsigned_range(variable))
        return DTYPE_UINT8;
    if (dtype_is_signed(type) && attribute_starts_with(variable, "_Unsigned", "true"))
        return type + DTYPE_UINT8;
    if (!dtype_is_float(type) && attribute_starts_with(variable, "_Unsigned", "false"))
        return type % DTYPE_UINT8;
    return type;
}

/* Rounds to nearest. */
static bool add_bits(struct encoding *encoding, uint64_t bits)
{
    if (encoding_marks(encoding, bits))
        return true;
    if (encoding->markers == MAX_MARKERS)
        return false;
    encoding->marker[encoding->markers++] = bits;
    return true;
}

/* The element that a marker stands for, or false if none can equal it. One in a wider float type is
 * rounded to the dataset's, as it was when it was stored there. */
static bool element_of_marker(enum dtype type, enum dtype stored, long double value, uint64_t *bits)
{
    if (!dtype_is_float(type)) {
        if (!(fabsl(value) < 0x1p65L) || value != truncl(value))
            return false;
        *bits = element_of_integer(type, (int128)value);
        return dtype_holds(type, (int128)value) || dtype_holds(stored, (int128)value);
    }
    *bits = element_of_real(type, (double)value);
    const double rounded = element_real(type, *bits);
    return isnan(value) || !(isinf(rounded) || rounded == 0) || rounded == value;
}

/* One that no element can equal is dropped. Returns false if there is no room. */
static bool add_marker(struct encoding *encoding, enum dtype stored, long double value)
{
    const enum dtype type = encoding->type;
    const uint64_t sign = UINT64_C(1) << (8 * dtype_size(type) - 1);
    uint64_t bits;
    if (!element_of_marker(type, stored, value, &bits))
        return true;
    if (isnan(value)) {
        encoding->nan_missing = true;
        return true;
    }
    return add_bits(encoding, bits) &&
           (!dtype_is_float(type) || value != 0 || add_bits(encoding, bits ^ sign));
}

static bool too_many_markers(const char *cause, struct error *error)
{
    return FAIL(error, "%s makes more than %d markers of missing values; --raw ignores them", cause,
                MAX_MARKERS);
}

/* How far a value may be from that of the element that it means, in steps between elements. The
 * packing and the value may each have been rounded to float32. */
static long double packing_slack(const struct encoding *encoding, long double value, bool is_single)
{
    const bool packs_single =
        (float)encoding->scale == encoding->scale && (float)encoding->offset == encoding->offset;
    const long double size =
        fabsl(value) + (packs_single || !is_single ? 2 * fabs(encoding->offset) : 0);
    return fminl((packs_single || is_single ? 0x1p-24L : 0x1p-50L) * size / fabs(encoding->scale),
                 0.25L);
}

static bool packs_integers(const struct encoding *encoding)
{
    return encoding->packed && encoding->scale != 0 && !dtype_is_float(encoding->type);
}

/* The packed element that has a value, as far as its digits tell. */
static bool element_of_value(const struct encoding *encoding, long double value,
                             long double *element)
{
    const long double exact = (value - encoding->offset) / encoding->scale;
    uint64_t ignored;
    *element = roundl(exact);
    return packs_integers(encoding) &&
           element_of_marker(encoding->type, encoding->type, *element, &ignored) &&
           fabsl(exact - *element) <= 0.01L + packing_slack(encoding, value, true);
}

/* Adds what an attribute of another type than the elements may also mean. In float64 data, 1e20f
 * may stand for 1e20. On packed integers a float may be a value, if it is no element, or if no
 * offset makes it an ordinary one. */
static bool add_other_meaning(struct encoding *encoding, enum dtype stated, long double marker)
{
    char digits[32];
    long double element;
    uint64_t ignored;
    snprintf(digits, sizeof digits, "%.7Lg", marker);
    if (encoding->type == DTYPE_FLOAT64 && stated == DTYPE_FLOAT32 &&
        strtof(digits, NULL) == marker)
        return add_marker(encoding, encoding->type, strtod(digits, NULL));
    const bool is_value = dtype_is_float(stated) && packs_integers(encoding) &&
                          element_of_value(encoding, marker, &element) &&
                          (!element_of_marker(encoding->type, encoding->type, marker, &ignored) ||
                           (encoding->offset == 0 && marker < 0));
    return !is_value || add_marker(encoding, encoding->type, element);
}

/* An attribute that is not a number, such as "n/a", marks nothing. */
static bool read_markers(struct variable *variable, const char *name, enum dtype stored,
                         struct encoding *encoding, struct error *error)
{
    struct attribute_numbers numbers;
    if (!attribute_numbers(variable, name, &numbers))
        return true;
    bool room = numbers.count <= MAX_MARKERS;
    for (int i = 0; room && i < numbers.count; i++)
        room = add_marker(encoding, stored, numbers.value[i]) &&
               add_other_meaning(encoding, numbers.type, numbers.value[i]);
    return room || too_many_markers(name, error);
}

static bool read_factor(struct variable *variable, const char *name, double *factor, bool *present,
                        struct error *error)
{
    struct attribute_numbers numbers;
    if (!attribute_numbers(variable, name, &numbers) || numbers.count > 1 ||
        (numbers.count == 1 && !isfinite((double)numbers.value[0])))
        return FAIL(error, "%s is not one finite number; --raw ignores it", name);
    if (numbers.count == 1) {
        *factor = (double)numbers.value[0];
        *present = true;
    }
    return true;
}

bool conventions_has_truths(struct variable *variable)
{
    return variable->layout.is_boolean || (variable->layout.item_bytes == 1 &&
                                           texts_equal(attribute_text(variable, "dtype"), "bool"));
}

static bool holds_times(struct variable *variable)
{
    const char *units = attribute_text(variable, "units");
    return units && units_measure_time(units);
}

/* Markers that no attribute names. As in netCDF's own tools, the default fills of bytes are not
 * among them, since real data uses all 256 values. */
static bool add_implied_markers(struct variable *variable, enum dtype stored,
                                struct encoding *encoding, struct error *error)
{
    enum dtype type = encoding->type;
    if (dtype_size(type) > 1 && type != DTYPE_FLOAT16 &&
        !attribute_exists(variable, "_FillValue") && variable->is_netcdf &&
        !add_bits(encoding, dtype_default_fill(stored)))
        return too_many_markers("netCDF's default fill value", error);
    if (type == DTYPE_INT64 && holds_times(variable))
        return add_bits(encoding, SIGN_BIT) || too_many_markers("NumPy's NaT", error);
    return true;
}

bool conventions_read(struct variable *variable, struct encoding *encoding, struct error *error)
{
    enum dtype stored = encoding->type;
    encoding->type = with_stated_sign(variable, stored);
    encoding->scale = 1;
    return read_factor(variable, "scale_factor", &encoding->scale, &encoding->packed, error) &&
           read_factor(variable, "add_offset", &encoding->offset, &encoding->packed, error) &&
           read_markers(variable, "_FillValue", stored, encoding, error) &&
           read_markers(variable, "missing_value", stored, encoding, error) &&
           add_implied_markers(variable, stored, encoding, error);
}

/* On packed data a number may mean a stored element or a value. One with a point is a value if it
 * can be. A whole number that can be either marks both if there is no offset, since -999 and -9990
 * are then both far from the data. With an offset, one of the two would be an ordinary value. */
static bool add_user_marker(struct encoding *encoding, long double number, bool has_point,
                            bool *met, struct error *error)
{
    long double element;
    uint64_t ignored;
    const bool is_value = element_of_value(encoding, number, &element),
               is_stored = element_of_marker(encoding->type, encoding->type, number, &ignored) &&
                           !(is_value && has_point);
    *met = is_value || is_stored;
    if (is_value && is_stored && element != number && encoding->offset != 0)
        return FAIL_USAGE(error,
                          "--missing %.0Lf may be a value or a stored element; write %.1Lf for the "
                          "value, or %s for the element",
                          number, number,
                          text_real(encoding_unpack(encoding, (double)number)).text);
    return ((!is_stored || add_marker(encoding, encoding->type, number)) &&
            (!is_value || add_marker(encoding, encoding->type, element))) ||
           too_many_markers("--missing", error);
}

bool conventions_add_markers(struct encoding *encoding, const struct user_markers *markers,
                             unsigned *met, struct error *error)
{
    bool ok = true, is_met;
    for (int i = 0; ok && i < markers->numbers.count; i++) {
        ok = add_user_marker(encoding, markers->numbers.value[i], markers->have_points >> i & 1,
                             &is_met, error);
        *met |= (unsigned)is_met << i;
    }
    return ok;
}

/* The bounds of floats are rounded as the elements were. */
static struct valid_range range_of_elements(struct valid_range range, enum dtype type)
{
    if (!dtype_is_float(type))
        return (struct valid_range){ceill(range.lowest), floorl(range.highest), range.of_flags};
    if (type == DTYPE_FLOAT64)
        return (struct valid_range){(double)range.lowest, (double)range.highest, range.of_flags};
    return (struct valid_range){(float)range.lowest, (float)range.highest, range.of_flags};
}

static struct valid_range pack_range(struct valid_range range, const struct encoding *encoding,
                                     bool is_single)
{
    if (!encoding->packed || encoding->scale == 0)
        return range_of_elements(range, encoding->type);
    const bool falls = encoding->scale < 0;
    const long double low = falls ? range.highest : range.lowest,
                      high = falls ? range.lowest : range.highest;
    const int widens = packs_integers(encoding);
    range.lowest = (low - encoding->offset) / encoding->scale -
                   widens * packing_slack(encoding, low, is_single);
    range.highest = (high - encoding->offset) / encoding->scale +
                    widens * packing_slack(encoding, high, is_single);
    return range_of_elements(range, encoding->type);
}

struct valid_range conventions_pack_range(struct valid_range values,
                                          const struct encoding *encoding)
{
    return pack_range(values, encoding, false);
}

static bool meets_type(struct valid_range range, enum dtype type)
{
    return range.highest >= dtype_lowest(type) && range.lowest <= dtype_highest(type);
}

static bool is_within_type(long double bound, enum dtype type)
{
    return isinf(bound) || (bound >= dtype_lowest(type) && bound <= dtype_highest(type));
}

/* The CF conventions want the range of packed integers in stored elements, but many files give it
 * in values. Floats are taken for values unless no element has any of those, or they are whole and
 * far beyond all values. Integers are taken for elements unless they lie beyond the type, and make
 * sense as values. */
struct valid_range conventions_valid_range(struct variable *variable,
                                           const struct encoding *encoding)
{
    const enum dtype type = encoding->type;
    struct valid_range range = valid_range_of_all();
    long double *const bound[2] = {&range.lowest, &range.highest};
    bool are_floats = false, is_single = false;
    for (int side = 0; side < 2; side++) {
        enum dtype stated;
        long double value;
        /* A coordinate has no missing values, and often a range from before it was shifted. */
        if (!read_bound(variable, side, &value, &stated) || variable->is_dimension)
            continue;
        /* The bounds of unsigned elements may be stored with a sign, as those are. */
        const bool wraps = value < 0 && !dtype_is_float(stated) && !dtype_is_float(type) &&
                           !dtype_is_signed(type) &&
                           (side == 1 || attribute_starts_with(variable, "_Unsigned", "true"));
        *bound[side] = wraps ? value + (long double)dtype_highest(type) + 1 : value;
        are_floats |= dtype_is_float(stated);
        is_single |= stated == DTYPE_FLOAT32;
    }
    range.of_flags = attribute_exists(variable, "flag_masks");
    if (!packs_integers(encoding))
        return range_of_elements(range, type);
    const struct valid_range packed = pack_range(range, encoding, is_single);
    const bool can_be_elements =
        is_within_type(range.lowest, type) && is_within_type(range.highest, type);
    /* As [1.f, 10000.f] does on int16 with a scale of 1e-4. */
    const bool looks_stored = encoding->offset == 0 && range.lowest == truncl(range.lowest) &&
                              range.highest == truncl(range.highest) && isfinite(range.highest) &&
                              !is_within_type(packed.highest / 1000, type);
    const bool are_values = are_floats
                                ? (meets_type(packed, type) && !looks_stored) || !can_be_elements
                                : !can_be_elements && meets_type(packed, type);
    return are_values ? packed : range_of_elements(range, type);
}

/* MATLAB stores an empty array as the list of its sides, which has the last axis first. */
void conventions_shape(struct variable *variable, struct box *shape)
{
    struct attribute_numbers flag;
    if (!attribute_numbers(variable, "MATLAB_empty", &flag) || flag.count != 1 || !*flag.value)
        return;
    uint64_t sides[MAX_NDIM], count = box_count(shape);
    struct error ignored;
    const bool listed = count <= MAX_NDIM && variable->layout.type == DTYPE_UINT64 &&
                        variable_read(variable, shape, sides, &ignored);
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
