#include "src/cf/date_keys.h"

#include <inttypes.h>
#include <stdio.h>

const char *const date_key_names[KEY_COUNT] = {"month", "season",     "dayofyear", "hour", "day",
                                               "year",  "yearseason", "yearmonth", "date"};
const char *const season_names[4] = {"DJF", "MAM", "JJA", "SON"};

int64_t date_key_of(enum date_key key, enum calendar calendar, instant when)
{
    const int64_t day = instant_day_number(when);
    const struct date date = calendar_date(calendar, when);
    const int64_t year = calendar_written_year(calendar, date.year), season = date.month % 12 / 3;
    const int64_t values[KEY_COUNT] = {
        [KEY_MONTH] = date.month,
        [KEY_SEASON] = season,
        [KEY_DAY_OF_YEAR] = day - calendar_day_number(calendar, date.year, 1, 1) + 1,
        [KEY_HOUR] = (int64_t)((when - day * DAY) / HOUR),
        [KEY_DAY] = date.month * 100 + date.day,
        [KEY_YEAR] = year,
        [KEY_YEAR_SEASON] =
            calendar_written_year(calendar, date.year + (date.month == 12)) * 10 + season,
        [KEY_YEAR_MONTH] = year * 100 + date.month,
        [KEY_DATE] = (year * 100 + date.month) * 100 + date.day,
    };
    return values[key];
}

struct phrase date_key_show(enum date_key key, int64_t value)
{
    const int64_t season = (value % 10 + 10) % 10;
    struct phrase shown;
    if (key == KEY_SEASON)
        snprintf(shown.text, sizeof shown.text, "%s", season_names[value]);
    else if (key == KEY_YEAR_SEASON)
        snprintf(shown.text, sizeof shown.text, "%" PRId64 "-%s", (value - season) / 10,
                 season_names[season]);
    else
        snprintf(shown.text, sizeof shown.text, "%" PRId64, value);
    return shown;
}

bool date_key_split(const char *text, size_t *length, enum date_key *key)
{
    const char *dot = strrchr(text, '.');
    for (int i = 0; dot && i < KEY_COUNT; i++)
        if (strcmp(dot + 1, date_key_names[i]) == 0) {
            *length = dot - text;
            *key = i;
            return true;
        }
    return false;
}

const char *date_key_units(const char *name)
{
    return texts_equal(name, date_key_names[KEY_MONTH]) ? "month as %Y%m.%f"
           : texts_equal(name, date_key_names[KEY_DAY]) ? "day as %Y%m%d.%f"
                                                        : NULL;
}
