#include "src/core/units.h"

#include "src/core/memory.h"

#include <math.h>
#include <string.h>
#include <strings.h>

enum quantity { TIME, LENGTH, PRESSURE, ANGLE };

struct unit {
    const char *names; /* each between spaces, in the singular */
    enum quantity quantity;
    long double size; /* in the quantity's base unit */
};

static const struct unit known[] = {
    {" day d ", TIME, 86400},
    {" hour hr h ", TIME, 3600},
    {" minute min ", TIME, 60},
    {" second sec s ", TIME, 1},
    {" millisecond msec ms ", TIME, 1e-3L},
    {" microsecond usec us ", TIME, 1e-6L},
    {" nanosecond nsec ns ", TIME, 1e-9L},
    {" kilometer kilometre km ", LENGTH, 1e3L},
    {" meter metre m ", LENGTH, 1},
    {" centimeter centimetre cm ", LENGTH, 1e-2L},
    {" pascal Pa ", PRESSURE, 1},
    {" hPa millibar mbar mb ", PRESSURE, 100},
    {" degree deg degree_north degrees_north degree_N degrees_N degreeN degreesN degree_east "
     "degrees_east degree_E degrees_E degreeE degreesE ",
     ANGLE, 1},
    {" radian rad ", ANGLE, 180 / M_PIl},
};

/* The unit of the text's first word, which may be a plural. `*rest` is what follows the word. */
static const struct unit *find_unit(const char *text, const char **rest)
{
    text += strspn(text, " ");
    size_t length = strcspn(text, " ");
    *rest = text + length + strspn(text + length, " ");
    for (int plural = 0; plural <= (length > 2 && text[length - 1] == 's'); plural++)
        for (size_t i = 0; i < COUNT_OF(known); i++)
            for (const char *at = known[i].names; at[1]; at = strchr(at + 1, ' '))
                if (strncasecmp(at + 1, text, length - plural) == 0 &&
                    at[1 + length - plural] == ' ')
                    return &known[i];
    return NULL;
}

static const char *epoch_in(const char *rest)
{
    return strncasecmp(rest, "since ", 6) == 0 ? rest + 6 : NULL;
}

bool units_measure_time(const char *units)
{
    const char *rest;
    const struct unit *unit = find_unit(units, &rest);
    return epoch_in(rest) || (unit && unit->quantity == TIME && !*rest);
}

bool units_are_dates(const char *units)
{
    const char *rest;
    find_unit(units, &rest);
    return epoch_in(rest) != NULL;
}

bool units_to_instants(const char *units, enum calendar calendar, struct conversion *conversion)
{
    const char *rest;
    const struct unit *unit = find_unit(units, &rest);
    if (!unit || unit->quantity != TIME || !epoch_in(rest))
        return false;
    conversion->factor = unit->size;
    return calendar_parse_instant(calendar, epoch_in(rest), &conversion->shift);
}

bool units_convert(const char *from, const char *from_calendar, const char *to,
                   const char *to_calendar, struct conversion *conversion)
{
    const char *from_rest, *to_rest;
    const struct unit *a = find_unit(from, &from_rest), *b = find_unit(to, &to_rest);
    const char *from_epoch = epoch_in(from_rest), *to_epoch = epoch_in(to_rest);
    enum calendar first = 0, second = 0;
    bool known_calendars =
        calendar_parse(from_calendar, &first) && calendar_parse(to_calendar, &second);
    *conversion = (struct conversion){1, 0};
    if (strcmp(from, to) == 0 &&
        (!from_epoch || (known_calendars ? first == second
                                         : from_calendar && to_calendar &&
                                               strcmp(from_calendar, to_calendar) == 0)))
        return true;
    if (!a || !b || a->quantity != b->quantity)
        return false;
    conversion->factor = a->size / b->size;
    if (!*from_rest && !*to_rest)
        return true;
    long double start, target;
    if (!from_epoch || !to_epoch || !known_calendars || !calendars_agree(first, second) ||
        !calendar_parse_instant(first, from_epoch, &start) ||
        !calendar_parse_instant(second, to_epoch, &target))
        return false;
    conversion->shift = (start - target) / b->size;
    return true;
}
