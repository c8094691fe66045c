#include "src/storage/pairing.h"

#include "src/storage/attribute.h"
#include "src/storage/labels.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* Few enough for the library to read in little memory, even from chunks of one element. */
enum { PIECE = 1024 };

struct coordinate {
    const struct companion *variable;
    const struct view *view;
    char *units, *calendar;
    long double largest;    /* the magnitude of its values so far */
    bool single, fractions; /* they all fit float32; one is not whole */
};

static bool read_values(const struct coordinate *coordinate, uint64_t first, uint64_t count,
                        long double values[PIECE])
{
    struct error ignored;
    return companion_numbers_along(coordinate->variable, coordinate->view, first, count, values,
                                   &ignored);
}

static void note_values(struct coordinate *coordinate, const long double *values, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++) {
        if (isfinite(values[i])) {
            coordinate->largest = MAX(coordinate->largest, fabsl(values[i]));
            coordinate->single &= (float)values[i] == values[i];
            coordinate->fractions = coordinate->fractions || truncl(values[i]) != values[i];
        }
    }
}

static bool values_equal(const long double *x, const long double *y, uint64_t count)
{
    uint64_t i = 0;
    while (i < count && x[i] == y[i])
        i++;
    return i == count;
}

/* How far a coordinate may be from the one that was meant: a rounding of float32, even where that
 * was widened since, or a few of float64, as computing a grid in two ways gives. */
static long double uncertainty(const struct coordinate *coordinate)
{
    enum dtype type = coordinate->variable->encoding.type;
    if (encoding_is_integer(&coordinate->variable->encoding))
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
    const bool converted = to_first.factor != 1 || to_first.shift != 0;
    long double x[PIECE], y[PIECE], widest = 0, worst[2] = {0};
    uint64_t worst_index = 0;
    for (uint64_t first = 0; first < count; first += PIECE) {
        uint64_t length = MIN(count - first, PIECE);
        if (!read_values(a, first, length, x) || !read_values(b, first, length, y))
            return text_format("the coordinates of axis %d cannot be read", axis);
        /* The usual case, which a series meets in every file, needs no tolerance. */
        if (first + length == count && widest == 0 && !converted && values_equal(x, y, length))
            return NULL;
        note_values(a, x, length);
        note_values(b, y, length);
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
    long double rounding = converted ? 0x1p-61L * (a->largest + fabsl(to_first.shift)) : 0;
    if (widest <= uncertainty(a) + uncertainty(b) * to_first.factor + rounding)
        return NULL;
    return differing_at(axis, worst_index, describe_value(a, worst[0]),
                        describe_value(b, worst[1]));
}

static char *names_doubt(struct coordinate *a, struct coordinate *b, int axis, uint64_t count)
{
    const struct coordinate *both[2] = {a, b};
    bool readable = view_is_plain(a->view) && view_is_plain(b->view);
    struct error ignored;
    char *doubt = NULL;
    for (uint64_t first = 0; readable && !doubt && first < count; first += PIECE) {
        const uint64_t length = MIN(count - first, PIECE);
        struct text_list names[2] = {{0}};
        for (int side = 0; side < 2; side++)
            readable &= labels_read(both[side]->variable, both[side]->view->pick->start + first,
                                    length, &names[side], &ignored);
        for (uint64_t i = 0; readable && !doubt && i < length; i++)
            if (strcmp(names[0].text[i], names[1].text[i]) != 0)
                doubt = differing_at(axis, first + i, text_format("%s", names[0].text[i]),
                                     text_format("%s", names[1].text[i]));
        text_list_free(&names[0]);
        text_list_free(&names[1]);
    }
    return doubt;
}

char *pairing_coordinates_doubt(const struct companion *const variable[2],
                                const struct view view[2], int shown)
{
    struct coordinate side[2];
    bool covered = true, numeric = true;
    for (int i = 0; i < 2; i++) {
        hid_t id = variable[i]->dataset.id;
        side[i] = (struct coordinate){variable[i], &view[i], attribute_text(id, "units"),
                                      attribute_text(id, "calendar"), .single = true};
        const struct box shape = labels_value_shape(variable[i]),
                         seen = view_bounds(&view[i], NULL);
        covered &= box_holds(&shape, &seen);
        numeric &= variable[i]->dataset.layout.numeric;
    }
    char *doubt = covered ? (numeric ? numbers_doubt : names_doubt)(&side[0], &side[1], shown,
                                                                    view_count(view))
                          : NULL;
    for (int i = 0; i < 2; i++) {
        free(side[i].units);
        free(side[i].calendar);
    }
    return doubt;
}

char *pairing_doubt(const struct paired_axis *a, const struct paired_axis *b, int shown)
{
    const char *first_name = a->input->axis_name[a->axis],
               *second_name = b->input->axis_name[b->axis];
    if (first_name && second_name && strcmp(first_name, second_name) != 0)
        return text_format("axis %d is %s in the first and %s in the second", shown, first_name,
                           second_name);
    struct companion first, second;
    bool known = labels_open_coordinate(&first, a->input, a->axis);
    known &= labels_open_coordinate(&second, b->input, b->axis);
    const struct view views[2] = {{1, {a->pick}, {0}}, {1, {b->pick}, {0}}};
    char *doubt = known ? pairing_coordinates_doubt((const struct companion *[]){&first, &second},
                                                    views, shown)
                        : NULL;
    companion_close(&first);
    companion_close(&second);
    return doubt;
}
