#include "src/array/likeness.h"

#include "src/cf/clock.h"
#include "src/cf/decoding.h"
#include "src/cf/related.h"
#include "src/cf/units.h"
#include "src/format/attribute.h"

#include <sys/param.h>

/* As far as both have numbers, within float32's precision. */
static bool numbers_agree(struct variable *a, struct variable *b, const char *name)
{
    struct error ignored;
    const struct attribute *x = attribute_read(a, name, &ignored),
                           *y = attribute_read(b, name, &ignored);
    if (!x || !y || x->values.kind != VALUES_NUMBERS || y->values.kind != VALUES_NUMBERS)
        return true;
    const long double tolerance = dtype_is_float(x->values.type) ? 2e-7 : 0;
    for (uint64_t i = 0; i < MIN(x->values.count, y->values.count); i++) {
        const long double one = values_number(&x->values, i);
        if (fabsl(one - values_number(&y->values, i)) > tolerance * fabsl(one))
            return false;
    }
    return true;
}

/* As far as both have words, and at most so many. A later version of a product may add flags. */
static bool words_agree(const char *a, const char *b, size_t most)
{
    struct text_list x = text_words(a, " \n"), y = text_words(b, " \n");
    bool agree = true;
    for (size_t i = 0; i < MIN(most, MIN(x.count, y.count)); i++)
        agree &= strcmp(x.text[i], y.text[i]) == 0;
    text_list_free(&x);
    text_list_free(&y);
    return agree;
}

/* From the first method over time on, or null. */
static const char *time_method(struct variable *variable)
{
    const char *at = attribute_text(variable, "cell_methods");
    at = at ? strstr(at, "time:") : NULL;
    while (at && at[strcspn(at, " :")] == ':') {
        at += strcspn(at, ":") + 1;
        at += strspn(at, " ");
    }
    return at;
}

static struct variable *projection_of(struct variable *variable)
{
    struct text_list names = text_words(attribute_text(variable, "grid_mapping"), " :");
    struct variable *projection = names.count > 0 ? related_variable(variable, *names.text) : NULL;
    text_list_free(&names);
    return projection;
}

/* The name of a parameter that differs, or null. */
static const char *projections_differ(struct variable *a, struct variable *b)
{
    static const char kind[] = "grid_mapping_name";
    if (!a || !b)
        return NULL;
    if (!words_agree(attribute_text(a, kind), attribute_text(b, kind), 1))
        return kind;
    for (const struct attribute *own = a->attribute; own < a->attribute + a->attributes; own++)
        if (*own->name != '_' && !numbers_agree(a, b, own->name))
            return own->name;
    return NULL;
}

bool likeness_check(struct variable *own, struct variable *first, const char *first_file,
                    bool with_projection, struct error *error)
{
    const bool are_enumerations = own->layout.is_enumeration && first->layout.is_enumeration;
    const char *parameter =
        with_projection ? projections_differ(projection_of(own), projection_of(first)) : NULL;
    const char *what = are_enumerations && !texts_equal(own->definition, first->definition)
                           ? "the names of its values"
                       : !words_agree(attribute_text(own, "flag_meanings"),
                                      attribute_text(first, "flag_meanings"), SIZE_MAX) ||
                               !numbers_agree(own, first, "flag_values") ||
                               !numbers_agree(own, first, "flag_masks")
                           ? "its flags"
                       : !words_agree(time_method(own), time_method(first), 1)
                           ? "its cell_methods over time"
                           : NULL;
    if (parameter)
        return FAIL(error,
                    "its grid mapping has another %s than that in %s; leave it out, or take the "
                    "files as they lie with --by-position",
                    parameter, first_file);
    return !what || FAIL(error, "%s are not those in %s; leave it out", what, first_file);
}

/* Dates are the same if they are one instant. */
static bool have_one_value(struct variable *const scalar[2])
{
    const char *units[2] = {attribute_text(scalar[0], "units"), attribute_text(scalar[1], "units")};
    long double value[2];
    instant when[2];
    bool are_dates = true;
    struct error ignored;
    for (int i = 0; i < 2; i++) {
        struct clock clock;
        if (box_count(&scalar[i]->layout.shape) != 1 ||
            !decode_numbers(scalar[i], &scalar[i]->layout.shape, &value[i], &ignored))
            return false;
        are_dates = are_dates && holds_dates(scalar[i]) && !isnan(value[i]) &&
                    clock_parse(units[i], calendar_of(scalar[i]), &clock, &ignored) &&
                    clock.has_dates;
        when[i] = are_dates ? clock_instant(&clock, value[i], decoded_type(scalar[i])) : 0;
    }
    if (are_dates)
        return when[0] == when[1];
    const bool one_is_narrow =
        decoded_type(scalar[0]) == DTYPE_FLOAT32 || decoded_type(scalar[1]) == DTYPE_FLOAT32;
    return (value[0] == value[1] || (isnan(value[0]) && isnan(value[1])) ||
            (one_is_narrow && (float)value[0] == (float)value[1])) &&
           (!units_are_stated(units[0]) || !units_are_stated(units[1]) ||
            texts_equal(units[0], units[1]) || units_same(units[0], units[1]));
}

static bool have_one_text(struct variable *const scalar[2])
{
    struct values values[2] = {{0}};
    struct error ignored;
    bool same = true;
    for (int i = 0; same && i < 2; i++)
        same = scalar[i]->layout.is_text && box_count(&scalar[i]->layout.shape) <= MIB &&
               scalar[i]->file->format->read_values(scalar[i], &scalar[i]->layout.shape, &values[i],
                                                    &ignored);
    const uint64_t length = same ? values_start(&values[0], values[0].count) : 0;
    same = same && length == values_start(&values[1], values[1].count) &&
           (length == 0 || memcmp(values[0].data, values[1].data, length) == 0);
    values_free(&values[0]);
    values_free(&values[1]);
    return same;
}

/* A text may be a row of characters. */
static bool is_scalar(const struct variable *variable)
{
    const struct layout *layout = &variable->layout;
    return layout->numeric ? layout->shape.ndim == 0
                           : layout->is_text && layout->shape.ndim <= (layout->item_bytes == 1);
}

uint64_t likeness_varying_scalars(struct variable *own, struct variable *first)
{
    struct text_list names = related_coordinates(first);
    uint64_t varying = 0;
    for (size_t i = 0; i < MIN(names.count, 64); i++) {
        struct variable *const pair[2] = {related_variable(first, names.text[i]),
                                          related_variable(own, names.text[i])};
        if (pair[0] && pair[1] && is_scalar(pair[0]) &&
            !(pair[0]->layout.numeric ? have_one_value : have_one_text)(pair))
            varying |= UINT64_C(1) << i;
    }
    text_list_free(&names);
    return varying;
}
