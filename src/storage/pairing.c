#include "src/storage/pairing.h"

#include "src/core/units.h"
#include "src/storage/attribute.h"
#include "src/storage/conventions.h"
#include "src/storage/dimensions.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* Few enough for the library to read in little memory, even from chunks of one element. */
enum { PIECE = 1024 };

/* The coordinate variable of one axis of an input. */
struct coordinate {
    hid_t scale;
    struct layout layout;
    struct encoding encoding;
    char *units, *calendar;
    uint64_t start;
    long double largest;    /* the magnitude of its values so far */
    bool single, fractions; /* they all fit float32; one is not whole */
};

/* False if the axis has no numbers that cover the region. Close it either way. */
static bool open_coordinate(struct coordinate *coordinate, const struct input *input, int axis)
{
    hid_t scale = dimensions_scale(input->dataset.id, axis);
    struct layout *layout = &coordinate->layout;
    struct error ignored;
    *coordinate = (struct coordinate){scale, .start = input->region.start[axis], .single = true};
    if (scale < 0 || dimensions_is_bare(scale) || !layout_read(scale, layout, &ignored))
        return false;
    coordinate->units = attribute_text(scale, "units");
    coordinate->calendar = attribute_text(scale, "calendar");
    coordinate->encoding.type = layout->type;
    return layout->shape.ndim == 1 &&
           *layout->shape.size >= coordinate->start + input->region.size[axis] &&
           (!layout->numeric || conventions_read(scale, &coordinate->encoding, &ignored));
}

static void close_coordinate(struct coordinate *coordinate)
{
    h5_close(coordinate->scale);
    free(coordinate->units);
    free(coordinate->calendar);
}

static bool read_piece(const struct coordinate *coordinate, hid_t type, uint64_t first,
                       uint64_t count, void *data)
{
    const struct box piece = {1, {coordinate->start + first}, {count}};
    hid_t stored = h5_space(&coordinate->layout.shape, &piece), memory = h5_space(&piece, &piece);
    bool ok = H5Dread(coordinate->scale, type, memory, stored, H5P_DEFAULT, data) >= 0;
    h5_close(memory);
    h5_close(stored);
    return ok;
}

/* A long double holds every 64-bit integer and every double. Missing values become NaN. */
static bool read_values(struct coordinate *coordinate, uint64_t first, uint64_t count,
                        long double values[PIECE])
{
    const struct encoding *encoding = &coordinate->encoding;
    uint64_t elements[PIECE];
    if (!read_piece(coordinate, h5_native(coordinate->layout.type), first, count, elements))
        return false;
    for (uint64_t i = 0; i < count; i++) {
        uint64_t bits = element_load(encoding->type, elements, i);
        values[i] = encoding_is_integer(encoding)
                        ? (long double)element_integer(encoding->type, bits)
                        : encoding_unpack(encoding, element_real(encoding->type, bits));
        if (element_is_missing(encoding, bits))
            values[i] = NAN;
        if (isfinite(values[i])) {
            coordinate->largest = fmaxl(coordinate->largest, fabsl(values[i]));
            coordinate->single &= (float)values[i] == values[i];
            coordinate->fractions |= truncl(values[i]) != values[i];
        }
    }
    return true;
}

/* How far a coordinate may be from the one that was meant: a rounding of float32, even where that
 * was widened since, or a few of float64, as computing a grid in two ways gives. */
static long double uncertainty(const struct coordinate *coordinate)
{
    enum dtype type = coordinate->encoding.type;
    if (encoding_is_integer(&coordinate->encoding))
        return 0;
    bool single = type != DTYPE_FLOAT64 || (coordinate->single && coordinate->fractions);
    return (single ? 0x1p-23L : 0x1p-48L) * coordinate->largest;
}

static char *describe_value(const struct coordinate *coordinate, long double value)
{
    return text_format("%.*Lg%s%s", value == truncl(value) ? 20 : 15, value,
                       coordinate->units ? " " : "", coordinate->units ? coordinate->units : "");
}

static char *describe_units(const struct coordinate *coordinate)
{
    return text_format("in %s%s%s", coordinate->units, coordinate->calendar ? ", calendar " : "",
                       coordinate->calendar ? coordinate->calendar : "");
}

/* Frees the texts, of which a null one agrees with anything. */
static char *differing(const char *what, char *first, char *second)
{
    char *doubt = first && second && strcmp(first, second) != 0
                      ? text_format("%s %s in the first and %s in the second", what, first, second)
                      : NULL;
    free(first);
    free(second);
    return doubt;
}

static char *differing_at(int axis, uint64_t index, char *first, char *second)
{
    char *what = text_format("index %" PRIu64 " of axis %d is", index, axis);
    char *doubt = differing(what, first, second);
    free(what);
    return doubt;
}

static char *numbers_doubt(struct coordinate *a, struct coordinate *b, int axis, uint64_t count)
{
    struct conversion to_first = {1, 0};
    if (a->units && b->units &&
        !units_convert(b->units, b->calendar, a->units, a->calendar, &to_first))
        return differing_at(axis, 0, describe_units(a), describe_units(b));
    long double x[PIECE], y[PIECE], widest = 0, worst[2] = {0};
    uint64_t worst_index = 0;
    for (uint64_t first = 0; first < count; first += PIECE) {
        uint64_t length = MIN(count - first, PIECE);
        if (!read_values(a, first, length, x) || !read_values(b, first, length, y))
            return text_format("the coordinates of axis %d cannot be read", axis);
        for (uint64_t i = 0; i < length; i++) {
            long double gap = isnan(x[i]) != isnan(y[i])
                                  ? INFINITY
                                  : fabsl(y[i] * to_first.factor + to_first.shift - x[i]);
            if (gap > widest) {
                widest = gap;
                worst_index = first + i;
                worst[0] = x[i];
                worst[1] = y[i];
            }
        }
    }
    /* Converting rounds too. */
    bool converted = to_first.factor != 1 || to_first.shift != 0;
    long double rounding = converted ? 0x1p-61L * (a->largest + fabsl(to_first.shift)) : 0;
    if (widest <= uncertainty(a) + uncertainty(b) * to_first.factor + rounding)
        return NULL;
    return differing_at(axis, worst_index, describe_value(a, worst[0]),
                        describe_value(b, worst[1]));
}

/* For names, such as those of stations, in the form that netCDF-4 has. */
static char *names_doubt(const struct coordinate *a, const struct coordinate *b, int axis,
                         uint64_t count)
{
    const struct coordinate *both[2] = {a, b};
    hid_t type[2] = {H5Dget_type(a->scale), H5Dget_type(b->scale)};
    bool readable = H5Tis_variable_str(type[0]) > 0 && H5Tis_variable_str(type[1]) > 0;
    char *doubt = NULL;
    for (uint64_t first = 0; readable && !doubt && first < count; first += PIECE) {
        uint64_t length = MIN(count - first, PIECE);
        char *names[2][PIECE] = {{NULL}};
        for (int side = 0; side < 2; side++)
            readable &= read_piece(both[side], type[side], first, length, names[side]);
        for (uint64_t i = 0; i < length; i++) {
            if (!doubt && names[0][i] && names[1][i] && strcmp(names[0][i], names[1][i]) != 0)
                doubt = differing_at(axis, first + i, text_format("%s", names[0][i]),
                                     text_format("%s", names[1][i]));
            H5free_memory(names[0][i]);
            H5free_memory(names[1][i]);
        }
    }
    h5_close(type[0]);
    h5_close(type[1]);
    return doubt;
}

static char *axis_doubt(const struct input *a, const struct input *b, int axis)
{
    char *what = text_format("axis %d is", axis);
    char *doubt = differing(what, dimensions_name(a->dataset.id, axis, NULL),
                            dimensions_name(b->dataset.id, axis, NULL));
    struct coordinate first, second;
    bool known = open_coordinate(&first, a, axis);
    known &= open_coordinate(&second, b, axis);
    if (!doubt && known)
        doubt = first.layout.numeric && second.layout.numeric
                    ? numbers_doubt(&first, &second, axis, a->region.size[axis])
                    : names_doubt(&first, &second, axis, a->region.size[axis]);
    close_coordinate(&first);
    close_coordinate(&second);
    free(what);
    return doubt;
}

char *pairing_doubt(const struct input *a, const struct input *b, bool same_units)
{
    char *doubt = NULL;
    for (int d = 0; !doubt && d < a->region.ndim; d++)
        doubt = axis_doubt(a, b, d);
    if (!doubt && same_units)
        doubt = differing("the units are", attribute_text(a->dataset.id, "units"),
                          attribute_text(b->dataset.id, "units"));
    return doubt;
}
