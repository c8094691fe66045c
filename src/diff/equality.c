#include "src/diff/equality.h"

#include "src/core/real.h"

#include <stdio.h>
#include <sys/param.h>

/* The part of `other` that goes with one of its counterpart's, or null. */
static const struct values *partner_of(const struct values *part, const struct values *other)
{
    for (int i = 0; i < other->parts; i++)
        if (texts_equal(part->field, other->part[i].field))
            return &other->part[i];
    return NULL;
}

bool values_suit(const struct values *a, const struct values *b)
{
    bool suit =
        a->kind == b->kind && a->parts == b->parts && texts_equal(a->definition, b->definition);
    for (const struct values *part = a->part; suit && part < a->part + a->parts; part++)
        suit = partner_of(part, b) && values_suit(part, partner_of(part, b));
    return suit;
}

static void show(struct phrase *shown, const char *format, ...) PRINTF_LIKE(2, 3);

static void show(struct phrase *shown, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown->text, sizeof shown->text, format, arguments);
    va_end(arguments);
    text_tame(shown->text);
}

static bool numbers_equal(const struct values *const values[2], const uint64_t index[2],
                          struct tolerance tolerance, struct phrase shown[2])
{
    const long double x[2] = {values_number(values[0], index[0]),
                              values_number(values[1], index[1])};
    if (x[0] == x[1] || (isnan(x[0]) && isnan(x[1])) ||
        (isfinite(x[0]) && isfinite(x[1]) &&
         fabsl(x[0] - x[1]) <= tolerance.absolute + tolerance.relative * fabsl(x[1])))
        return true;
    for (int side = 0; side < 2; side++)
        if ((values[side]->type == LONG_DOUBLE || dtype_is_float(values[side]->type)) &&
            x[side] == (double)x[side])
            shown[side] = text_real((double)x[side]);
        else
            show(&shown[side], "%.21Lg", x[side]);
    return false;
}

static size_t length_of(const struct values *values, uint64_t index)
{
    return values->end[index] - values_start(values, index);
}

/* A long string is shown around the first character that differs, which follows `alike` others. */
static void show_text(const struct values *values, uint64_t index, size_t alike,
                      struct phrase *shown)
{
    enum { SHOWN = 60 };
    const char *text = values->data + values_start(values, index);
    const size_t length = length_of(values, index), from = alike < SHOWN ? 0 : alike - SHOWN / 2;
    const char *line_end = memchr(text, '\n', length);
    if (values->kind == VALUES_STRINGS)
        show(shown, "'%s%.*s%s'", from > 0 ? "..." : "", (int)MIN(length - from, SHOWN),
             text + from, length - from > SHOWN ? "..." : "");
    else if (values->kind == VALUES_NAMES)
        show(shown, "%.*s%s", (int)length, text, length ? "" : "a value without a name");
    else if (values->kind == VALUES_REFERENCES)
        show(shown, "a reference to %.*s%s", (int)(line_end ? (size_t)(line_end - text) : length),
             text, length ? "" : "nothing");
    else
        show(shown, "0x");
    for (size_t i = 0; values->kind == VALUES_BYTES && i < MIN(length, SHOWN); i++)
        text_append(shown->text, sizeof shown->text, "%02x", (unsigned char)text[i]);
}

static bool texts_are_equal(const struct values *const values[2], const uint64_t index[2],
                            struct phrase shown[2])
{
    const char *a = values[0]->data + values_start(values[0], index[0]),
               *b = values[1]->data + values_start(values[1], index[1]);
    const size_t length[2] = {length_of(values[0], index[0]), length_of(values[1], index[1])};
    size_t alike = 0;
    while (alike < MIN(length[0], length[1]) && a[alike] == b[alike])
        alike++;
    if (alike == length[0] && alike == length[1])
        return true;
    for (int side = 0; side < 2; side++)
        show_text(values[side], index[side], alike, &shown[side]);
    return false;
}

static bool parts_equal(const struct values *const values[2], const uint64_t index[2],
                        struct tolerance tolerance, struct phrase shown[2])
{
    bool equal = true;
    for (const struct values *part = values[0]->part;
         equal && part < values[0]->part + values[0]->parts; part++) {
        const struct values *partner = partner_of(part, values[1]);
        equal = partner &&
                values_equal((const struct values *[]){part, partner}, index, tolerance, shown);
    }
    return equal;
}

static bool lists_equal(const struct values *const values[2], const uint64_t index[2],
                        struct tolerance tolerance, struct phrase shown[2])
{
    const size_t length = length_of(values[0], index[0]);
    bool equal = length == length_of(values[1], index[1]);
    for (int side = 0; !equal && side < 2; side++)
        show(&shown[side], "a list of %zu", length_of(values[side], index[side]));
    for (size_t i = 0; equal && i < length; i++)
        equal = parts_equal(values,
                            (uint64_t[]){values_start(values[0], index[0]) + i,
                                         values_start(values[1], index[1]) + i},
                            tolerance, shown);
    return equal;
}

bool values_equal(const struct values *const values[2], const uint64_t index[2],
                  struct tolerance tolerance, struct phrase shown[2])
{
    switch (values[0]->kind) {
    case VALUES_NUMBERS:
        return numbers_equal(values, index, tolerance, shown);
    case VALUES_RECORDS:
        return parts_equal(values, index, tolerance, shown);
    case VALUES_LISTS:
        return lists_equal(values, index, tolerance, shown);
    case VALUES_NAMES:
        /* Values that have no name on either side are compared as numbers. */
        return texts_are_equal(values, index, shown) &&
               (length_of(values[0], index[0]) > 0 ||
                parts_equal(values, index, (struct tolerance){0}, shown));
    default:
        return texts_are_equal(values, index, shown);
    }
}
