#include "src/cf/role.h"

#include "src/cf/clock.h"

#include <strings.h>

static bool is_one_of(const char *text, const char *words)
{
    return text && text_has_word_in_any_case(words, text);
}

enum role role_of_name(const char *name)
{
    return is_one_of(name, "time")            ? ROLE_TIME
           : is_one_of(name, "lat latitude")  ? ROLE_LATITUDE
           : is_one_of(name, "lon longitude") ? ROLE_LONGITUDE
                                              : ROLE_NONE;
}

/* A name counts last, and makes a latitude or a longitude only of degrees or bare numbers. */
enum role role_of(const struct role_evidence *evidence)
{
    const char *units = evidence->units, *standard_name = evidence->standard_name;
    const bool in_degrees = !units_are_stated(units) || strncasecmp(units, "deg", 3) == 0;
    const enum role named = role_of_name(evidence->name);
    if (units && units_are_dates(units))
        return is_one_of(standard_name, "forecast_reference_time") && named != ROLE_TIME
                   ? ROLE_NONE
                   : ROLE_TIME;
    if (is_one_of(standard_name, "grid_latitude projection_y_coordinate"))
        return ROLE_Y;
    if (is_one_of(standard_name, "grid_longitude projection_x_coordinate"))
        return ROLE_X;
    if (is_one_of(units, "degrees_north degree_north degree_N degrees_N degreeN degreesN") ||
        (in_degrees && is_one_of(standard_name, "latitude")))
        return ROLE_LATITUDE;
    if (is_one_of(units, "degrees_east degree_east degree_E degrees_E degreeE degreesE") ||
        (in_degrees && is_one_of(standard_name, "longitude")))
        return ROLE_LONGITUDE;
    if (named == ROLE_TIME || (named != ROLE_NONE && in_degrees))
        return named;
    if (is_one_of(evidence->axis, "Z") || is_one_of(evidence->positive, "up down") ||
        is_one_of(units, "Pa hPa mb mbar millibar millibars"))
        return ROLE_VERTICAL;
    return is_one_of(evidence->axis, "T")   ? ROLE_TIME
           : is_one_of(evidence->axis, "Y") ? ROLE_Y
           : is_one_of(evidence->axis, "X") ? ROLE_X
                                            : ROLE_NONE;
}

/* Some files say no more of a latitude than that it is the Y axis. */
static enum role direction_of(enum role role)
{
    return role == ROLE_LATITUDE ? ROLE_Y : role == ROLE_LONGITUDE ? ROLE_X : role;
}

bool roles_conflict(enum role a, enum role b)
{
    return a != ROLE_NONE && b != ROLE_NONE && direction_of(a) != direction_of(b);
}
