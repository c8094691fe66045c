/* --by: grouping times by a part of their dates, to reduce within groups or to look an operand up.
 */
#pragma once

#include "src/query/domain.h"

/* The first four pool all years. The rest give a coarser time. */
enum date_key {
    KEY_MONTH,
    KEY_SEASON,
    KEY_DAY_OF_YEAR,
    KEY_HOUR,
    KEY_YEAR,
    KEY_YEAR_MONTH,
    KEY_DATE,
    KEY_COUNT,
    KEY_MONTH_DAY = KEY_COUNT /* only for looking up, as 100 times the month plus the day */
};

extern const char *const date_key_names[KEY_COUNT];
extern const char *const season_names[4];

struct groups {
    enum date_key key;
    char *dimension;       /* as the user called it */
    const struct use *use; /* whose times are grouped */

    /* Set by groups_form. The groups are those that have any steps, in order of their keys. */
    int axis; /* of the domain */
    uint64_t count;
    int64_t *key_value;
    uint64_t *steps;         /* of each group */
    struct sequence of_step; /* each step's group */
};

/* Before the domain is aligned: reads "time.month", and marks the uses that are to be looked up.
 * With `by_own_times`, those may have times in place of the key's dimension. Start from zeroed
 * groups, and free them after a failure too. */
bool groups_begin(struct groups *groups, const char *text, struct domain *domain, bool by_own_times,
                  struct error *error);

/* Once the domain is selected from, but before it is settled. */
bool groups_form(struct groups *groups, struct domain *domain, struct error *error);
void groups_free(struct groups *groups);

static inline bool groups_pool_years(const struct groups *groups)
{
    return groups->key < KEY_YEAR;
}
