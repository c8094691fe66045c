#include "src/cf/units.h"

#include "src/core/memory.h"
#include "src/core/text.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <udunits2.h>

static ut_system *database;
static bool was_tried;

static ut_system *the_database(void)
{
    if (!was_tried) {
        ut_set_error_message_handler(ut_ignore);
        database = ut_read_xml(NULL);
    }
    was_tried = true;
    return database;
}

const char *units_trouble(void)
{
    return was_tried && !database ? "; the database of UDUNITS-2 could not be read, so name its "
                                    "udunits2.xml in UDUNITS2_XML_PATH"
                                  : "";
}

/* True if the text is in a list that has '|' after each item. Case, blanks and underscores do not
 * matter. */
static bool is_spelled(const char *text, const char *list)
{
    for (const char *item = list; *item; item = strchr(item, '|') + 1) {
        const char *at = text + strspn(text, " _"), *wanted = item;
        for (; *wanted != '|' && tolower((unsigned char)*at) == *wanted; wanted++)
            at += 1 + strspn(at + 1, " _");
        if (!*at && *wanted == '|')
            return true;
    }
    return false;
}

bool units_are_stated(const char *units)
{
    return units && !is_spelled(units, "|-|none|n/a|unknown|");
}

/* Common files have these. UDUNITS would refuse them or, worse, read "degrees C" as an angle times
 * a charge and "mb" as an area. Null if the unit is not known. The caller frees it with ut_free. */
static ut_unit *parse(const char *units)
{
    static const char *const habits[][2] = {
        {"degc|degreec|degreesc|degreecelsius|degreescelsius|", "degC"},
        {"degk|degreek|degreesk|degreekelvin|degreeskelvin|", "K"},
        {"degf|degreef|degreesf|degreefahrenheit|degreesfahrenheit|", "degF"},
        {"deg|degn|dege|degreesn|degreese|degreesnorth|degreeseast|", "degree"},
        {"unitless|dimensionless|nondimensional|fraction|(0-1)|", "1"},
    };
    char *text = text_trimmed(units);
    const char *meant = strcmp(text, "mb") == 0 ? "mbar" : text;
    for (size_t i = 0; i < COUNT_OF(habits); i++)
        meant = is_spelled(text, habits[i][0]) ? habits[i][1] : meant;
    ut_unit *unit = the_database() && *meant ? ut_parse(database, meant, UT_UTF8) : NULL;
    free(text);
    return unit;
}

/* UDUNITS computes in doubles, so it gives 999.9999999999999 for some factors of 1000. */
static bool find_short_decimal(long double value, long double *decimal)
{
    char text[32];
    snprintf(text, sizeof text, "%.10Lg", value);
    *decimal = strtold(text, NULL);
    return fabsl(*decimal - value) <= 1e-14L * fabsl(value);
}

static long double tidy(long double value)
{
    long double decimal;
    return find_short_decimal(value, &decimal)       ? decimal
           : find_short_decimal(1 / value, &decimal) ? 1 / decimal
                                                     : value;
}

/* UDUNITS also converts to reciprocals and logarithms, which a third point shows up. */
static bool find_conversion(ut_unit *from, ut_unit *to, struct conversion *conversion)
{
    const double far = 0x1p60;
    cv_converter *converter = from && to ? ut_get_converter(from, to) : NULL;
    if (!converter)
        return false;
    const double shift = cv_convert_double(converter, 0),
                 factor = (cv_convert_double(converter, far) - shift) / far,
                 again = (cv_convert_double(converter, far / 2) - shift) / (far / 2);
    cv_free(converter);
    *conversion =
        (struct conversion){tidy(factor), fabs(shift) < 1e-12 * fabs(factor) ? 0 : tidy(shift)};
    return isfinite(shift) && isfinite(factor) && fabs(again - factor) < 1e-9 * fabs(factor);
}

bool units_convert(const char *from, const char *to, struct conversion *conversion)
{
    char *text[2] = {text_trimmed(from), text_trimmed(to)};
    bool ok = strcmp(text[0], text[1]) == 0;
    *conversion = (struct conversion){1, 0};
    if (!ok) {
        ut_unit *unit[2] = {parse(from), parse(to)};
        ok = unit[0] || unit[1] ? find_conversion(unit[0], unit[1], conversion)
                                : database && strcasecmp(text[0], text[1]) == 0;
        ut_free(unit[0]);
        ut_free(unit[1]);
    }
    free(text[0]);
    free(text[1]);
    return ok;
}

bool units_same(const char *a, const char *b)
{
    struct conversion conversion;
    return units_convert(a, b, &conversion) && fabsl(conversion.factor - 1) < 1e-13L &&
           conversion.shift == 0;
}

/* Takes over the unit. */
static ut_unit *times_power(ut_unit *product, const ut_unit *unit, int exponent)
{
    ut_unit *power = ut_raise(unit, exponent),
            *result = product && power ? ut_multiply(product, power) : NULL;
    ut_free(power);
    ut_free(product);
    return result;
}

/* In base units, since UDUNITS would call a squared speed a gray. It writes "m2.s-2" where the CF
 * conventions have "m2 s-2". */
static void append_unit(const ut_unit *unit, char *text, size_t capacity)
{
    char own[256] = "";
    ut_format(unit, own, sizeof own - 1, UT_ASCII | UT_DEFINITION);
    const size_t length = strlen(own);
    for (char *dot = own; (dot = strchr(dot, '.')); dot++)
        *dot = isdigit((unsigned char)dot[1]) ? '.' : ' ';
    if (length > 2 && strcmp(own + length - 2, " 1") == 0)
        own[length - 2] = '\0';
    if (!*text || strcmp(own, "1") != 0)
        text_append(text, capacity, "%s%s", *text ? " " : "", own);
}

/* Units that are not known stay as they are spelled, in front of the rest. */
static char *multiply(const struct unit_power *factor, int count, int root)
{
    ut_unit *product = the_database() ? ut_get_dimensionless_unit_one(database) : NULL;
    char text[1024] = "";
    bool ok = true;
    for (const struct unit_power *one = factor; one < factor + count; one++) {
        ut_unit *unit = one->exponent != 0 ? parse(one->units) : NULL;
        if (unit) {
            product = times_power(product, unit, one->exponent);
            ok &= product != NULL;
        } else if (one->exponent != 0) {
            text_append(text, sizeof text, one->exponent == root ? "%s(%s)" : "%s(%s)^%d",
                        *text ? " " : "", one->units, one->exponent / root);
            ok &= one->exponent % root == 0;
        }
        ut_free(unit);
    }
    ut_unit *result = product ? ut_root(product, root) : NULL;
    if (result)
        append_unit(result, text, sizeof text);
    ok &= (result || !product) && *text && strlen(text) + 1 < sizeof text;
    ut_free(result);
    ut_free(product);
    return ok ? text_copy(text) : NULL;
}

/* A unit that is all there is keeps its own spelling. */
char *units_product(const struct unit_power *factor, int count, int root)
{
    const struct unit_power *last = NULL;
    int used = 0;
    for (const struct unit_power *one = factor; one < factor + count; one++) {
        used += one->exponent != 0;
        last = one->exponent != 0 ? one : last;
    }
    if (used > 1 || (last && last->exponent != root))
        return multiply(factor, count, root);
    return text_format("%s", last ? last->units : "1");
}
