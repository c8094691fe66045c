#include "src/core/parse.h"

#include "src/core/dtype.h"
#include "src/core/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

/* Reads a whole number such as "1000", "1e6" or "2.5e3", and moves `*at` past it. */
static bool take_whole(const char **at, uint64_t *value)
{
    static const char decimal[] = "0123456789";
    const char *first = *at, *point = first + strspn(first, decimal);
    const char *end = *point == '.' ? point + 1 + strspn(point + 1, decimal) : point;
    uint64_t exponent = 0;
    *at = end;
    if (tolower((unsigned char)*end) == 'e' && isdigit((unsigned char)end[1 + (end[1] == '+')]))
        exponent = strtoull(end + 1, (char **)at, 10);
    else if (end != point)
        return false;
    if (point == first || exponent > 99)
        return false;
    /* The exponent moves the point to the right, over the digits and then over zeros. */
    const char *digit = first;
    *value = 0;
    for (uint64_t place = 0; place < (uint64_t)(point - first) + exponent; place++) {
        digit += digit == point && digit < end;
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, digit < end ? *digit++ - '0' : 0, value))
            return false;
    }
    return digit + strspn(digit, ".0") >= end;
}

bool parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count,
                 struct error *error)
{
    const char *at = text;
    if (!take_whole(&at, count) || *at || *count < lowest || *count > highest)
        return FAIL_USAGE(error, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text,
                          lowest, highest);
    return true;
}

bool parse_size(const char *text, uint64_t lowest, uint64_t highest, uint64_t *bytes,
                struct error *error)
{
    static const char units[] = "KMGT";
    char *end;
    double amount = strtod(text, &end);
    bool decimal = end > text && end == text + strspn(text, "0123456789.");
    const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
    if (unit) {
        amount = ldexp(amount, 10 * (int)(unit - units + 1));
        end += strcasecmp(end + 1, "iB") == 0 ? 2 : 1;
    }
    if (!decimal || (*end && strcasecmp(end, "B") != 0))
        return FAIL_USAGE(error, "'%s' is not a size such as 64M or 1G", text);
    if (amount < (double)lowest || amount > (double)highest)
        return FAIL_USAGE(error, "'%s' is not a size from %s to %s", text, text_size(lowest).text,
                          text_size(highest).text);
    *bytes = (uint64_t)amount;
    return true;
}

bool parse_real(const char *text, double *value, struct error *error)
{
    char *end;
    *value = strtod(text, &end);
    return (end > text && !end[strspn(end, " ")] && *value == *value && !strpbrk(text, "xX")) ||
           FAIL_USAGE(error, "'%s' is not a number", text);
}

double fraction_value(struct fraction fraction)
{
    return (double)((long double)fraction.above / fraction.below);
}

bool parse_fraction(const char *text, struct fraction *fraction, struct error *error)
{
    enum { MOST_PLACES = 18 };
    double value;
    if (!parse_real(text, &value, error))
        return false;
    /* The same number with its point moved by that many places is a whole one. */
    const char *digits = text + strspn(text, " +-"), *power = digits + strcspn(digits, "eE ");
    const long exponent = isalpha((unsigned char)*power) ? strtol(power + 1, NULL, 10) : 0;
    char *moved = text_format("0%.*se%ld", (int)(power - digits), digits,
                              MOST_PLACES + MIN(MAX(exponent, -99), 99));
    const char *at = moved;
    *fraction = (struct fraction){0, 1000000000000000000};
    const bool is_whole = take_whole(&at, &fraction->above) && !*at;
    free(moved);
    if (value < 0 || value > 1 || (is_whole && fraction->above > fraction->below))
        return FAIL_USAGE(error, "'%s' is not from 0 to 1%s", text,
                          value > 1 && value <= 100 ? "; the 95th percentile is 0.95" : "");
    for (; fraction->above % 10 == 0 && fraction->below > 1; fraction->below /= 10)
        fraction->above /= 10;
    return is_whole || FAIL_USAGE(error, "'%s' has more than %d decimal places", text, MOST_PLACES);
}

bool parse_shape(const char *text, struct box *shape, struct error *error)
{
    *shape = (struct box){0};
    if (strcmp(text, "scalar") == 0)
        return true;
    for (const char *at = text;; at++) {
        if (shape->ndim == MAX_NDIM)
            return FAIL_USAGE(error, "'%s' has more than %d axes", text, MAX_NDIM);
        uint64_t *size = &shape->size[shape->ndim++];
        if (!take_whole(&at, size) || (*at && !strchr("xX,", *at)))
            return FAIL_USAGE(error, "'%s' is not a shape such as 1000000 or 4096x4096", text);
        if (*size > MAX_ARRAY_BYTES || box_count(shape) > MAX_ARRAY_BYTES)
            return FAIL_USAGE(error, "'%s' is past the limit of %s for an array", text,
                              text_size(MAX_ARRAY_BYTES).text);
        if (!*at)
            return true;
    }
}

bool parse_choice(const char *text, const char *const *names, int count, int *choice,
                  struct error *error)
{
    char list[256] = "";
    for (*choice = 0; *choice < count; ++*choice) {
        if (!names[*choice])
            continue;
        if (strcasecmp(text, names[*choice]) == 0)
            return true;
        text_append(list, sizeof list, "%s%s", *list ? ", " : "", names[*choice]);
    }
    return FAIL_USAGE(error, "'%s' is not one of %s", text, list);
}

bool parse_dtype(const char *text, enum dtype *type, struct error *error)
{
    /* As NumPy, netCDF and CDO write them. "i8" counts bytes, as in NumPy. */
    static const char *const other_names[DTYPE_COUNT][4] = {
        [DTYPE_INT8] = {"i1", "byte"},
        [DTYPE_INT16] = {"i2", "short", "i16"},
        [DTYPE_INT32] = {"i4", "int", "i32"},
        [DTYPE_INT64] = {"i8", "long", "i64"},
        [DTYPE_UINT8] = {"u1", "ubyte"},
        [DTYPE_UINT16] = {"u2", "ushort", "u16"},
        [DTYPE_UINT32] = {"u4", "uint", "u32"},
        [DTYPE_UINT64] = {"u8", "ulong", "u64"},
        [DTYPE_FLOAT16] = {"f2", "half", "f16"},
        [DTYPE_FLOAT32] = {"f4", "float", "f32", "single"},
        [DTYPE_FLOAT64] = {"f8", "double", "f64"},
    };
    const char *names[DTYPE_COUNT];
    for (*type = 0; (int)*type < DTYPE_COUNT; ++*type) {
        names[*type] = dtype_name(*type);
        for (int i = 0; i < 4 && other_names[*type][i]; i++)
            if (strcasecmp(text, other_names[*type][i]) == 0)
                return true;
    }
    int choice;
    bool ok = parse_choice(text, names, DTYPE_COUNT, &choice, error);
    *type = choice;
    return ok;
}

bool parse_index(const char **at, int64_t *value)
{
    *at += strspn(*at, " ");
    bool negative = **at == '-';
    if (negative || isdigit((unsigned char)**at)) {
        uint64_t magnitude;
        *at += negative;
        if (!take_whole(at, &magnitude))
            return false;
        *value = (int64_t)MIN(magnitude, INT64_MAX) * (negative ? -1 : 1);
    }
    *at += strspn(*at, " ");
    return true;
}

static bool insert_count(struct counts *counts, int value)
{
    int at = 0;
    while (at < counts->count && counts->value[at] < value)
        at++;
    if (at < counts->count && counts->value[at] == value)
        return true;
    if (counts->count == MAX_COUNTS)
        return false;
    memmove(&counts->value[at + 1], &counts->value[at], (counts->count++ - at) * sizeof value);
    counts->value[at] = value;
    return true;
}

bool parse_counts(const char *text, struct counts *counts, struct error *error)
{
    char *copy = text_copy(text);
    bool ok = true;
    counts->count = 0;
    for (char *rest = copy; ok && rest;) {
        uint64_t value;
        ok = parse_count(strsep(&rest, ","), 1, INT32_MAX, &value, error) &&
             (insert_count(counts, (int)value) ||
              FAIL_USAGE(error, "more than %d counts", MAX_COUNTS));
    }
    free(copy);
    return ok;
}

bool parse_axis_number(const char *word, int ndim, int *axis)
{
    char *end;
    const long index = strtol(word, &end, 10);
    const bool is_number = end > word && !*end;
    *axis = is_number && index >= -ndim && index < ndim ? (int)((index + ndim) % ndim) : NO_AXIS;
    return is_number;
}
