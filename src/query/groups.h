/* --by: grouping times by a part of their dates, to reduce within groups or to look an operand up.
 */
#pragma once

#include "src/cf/date_keys.h"
#include "src/query/domain.h"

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

/* Before that, and without --by too: marks the grouped results of stages, where another use has
 * finer times to look them up by. */
bool groups_mark_results(struct domain *domain, struct error *error);

/* The own axis of such a result that has its groups. NO_AXIS for any other use. */
int groups_axis_of_result(const struct use *use);

/* Once the domain is selected from, but before it is settled. The second is for every domain. */
bool groups_form(struct groups *groups, struct domain *domain, struct error *error);
bool groups_look_up(struct domain *domain, struct error *error);
void groups_free(struct groups *groups);

static inline bool groups_pool_years(const struct groups *groups)
{
    return date_key_pools_years(groups->key);
}
