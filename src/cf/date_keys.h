/* The parts of a date by which times are grouped and selected. */
#pragma once

#include "src/cf/calendar.h"

enum date_key {
    /* These pool all years. */
    KEY_MONTH,
    KEY_SEASON,
    KEY_DAY_OF_YEAR,
    KEY_HOUR,
    KEY_DAY, /* 100 times the month, plus the day */

    /* These give a coarser time. */
    KEY_YEAR,
    KEY_YEAR_SEASON, /* 10 times the year, plus the season; December goes with the next year */
    KEY_YEAR_MONTH,
    KEY_DATE,
    KEY_COUNT,
};

extern const char *const date_key_names[KEY_COUNT];
extern const char *const season_names[4];

static inline bool date_key_pools_years(enum date_key key)
{
    return key < KEY_YEAR;
}

int64_t date_key_of(enum date_key key, enum calendar calendar, instant when);

/* As "7", "JJA" or "2001-JJA". */
struct phrase date_key_show(enum date_key key, int64_t value);

/* For a text such as "time.month": true if it ends in a key. `*length` is that of the dimension. */
bool date_key_split(const char *text, size_t *length, enum date_key *key);

/* The units of a key's coordinate, or null. They let CDO take its numbers for dates in the year 0,
 * so that `cdo ymonsub` and `ydaysub` can use a climatology. To cudist they stay numbers. */
const char *date_key_units(const char *name);
