#include "src/query/groups.h"

#include "src/array/coordinate.h"
#include "src/core/parse.h"
#include "src/core/sorted.h"

#include <inttypes.h>
#include <stdlib.h>

/* Gives the keys of the times that a use picks. Most steps have the key of the one before, which
 * then takes no calendar to find. */
struct keys {
    enum date_key key;
    const struct use *use;
    instant from, to; /* the hour or day of the last step */
    int64_t value;
};

static bool key_at(struct keys *keys, uint64_t position, int64_t *value, struct error *error)
{
    const struct input *input = keys->use->input;
    const struct times *times = &input->times;
    const uint64_t index = pick_index(&keys->use->view.pick[times->axis], position);
    const instant when = times_middle(times, index);
    if (when < keys->from || when >= keys->to) {
        if (!times_are_dates(times, error) ||
            (when == NO_INSTANT &&
             !FAIL(error, "its time at index %" PRIu64 " is missing, or no date", index)))
            return FAIL_IN_INPUT(error, input);
        keys->value = date_key_of(keys->key, times->clock.calendar, when);
        keys->from =
            instant_day_number(when) * DAY + (keys->key == KEY_HOUR ? keys->value * HOUR : 0);
        keys->to = keys->from + (keys->key == KEY_HOUR ? HOUR : DAY);
    }
    *value = keys->value;
    return true;
}

static uint64_t time_count(const struct use *use)
{
    return use->view.pick[use->input->times.axis].count;
}

/* Those that the use's times have, rising. The caller frees them, after a failure too. */
static bool distinct_keys(enum date_key key, const struct use *use, int64_t **found,
                          uint64_t *count, struct error *error)
{
    struct keys keys = {key, use, .value = 0};
    uint64_t room = 1024;
    int64_t value;
    bool ok = times_are_dates(&use->input->times, error) || FAIL_IN_INPUT(error, use->input);
    *found = allocate(room, sizeof value);
    *count = 0;
    for (uint64_t i = 0; ok && i < time_count(use); i++) {
        ok = key_at(&keys, i, &value, error);
        if (!ok || (*count > 0 && (*found)[*count - 1] == value))
            continue;
        if (*count == room && (*count = make_distinct(*found, room)) > room / 2)
            *found = must_have(reallocarray(*found, room *= 2, sizeof value));
        (*found)[(*count)++] = value;
    }
    *count = make_distinct(*found, *count);
    return ok;
}

/* For each time of a use that is looked up. The caller frees `*values`, after a failure too. */
static bool keys_of_times(enum date_key key, const struct use *use, int64_t **values,
                          struct error *error)
{
    struct keys keys = {key, use, .value = 0};
    bool ok = true;
    *values = allocate(time_count(use) + 1, sizeof **values);
    for (uint64_t i = 0; ok && i < time_count(use); i++)
        ok = key_at(&keys, i, &(*values)[i], error);
    return ok;
}

static bool read_seasons(enum date_key key, const struct coordinate *coordinate,
                         struct text_list *labels, struct error *error)
{
    return key == KEY_SEASON
               ? coordinate_labels(coordinate, 0, *coordinate->shape.size, labels, error)
               : FAIL(error, "its coordinate %s must hold numbers; only seasons go by name",
                      date_key_names[key]);
}

/* Numbers that count from elsewhere would shift every step to the wrong one. */
static bool check_key(enum date_key key, long double number, struct error *error)
{
    static const int least[] = {1, 0, 1, 0, 101}, most[] = {12, 3, 366, 23, 1231};
    return key >= KEY_YEAR ||
           (number >= least[key] && number <= most[key] && number == truncl(number)) ||
           FAIL(error, "its coordinate %s has %Lg, but --by counts from %d to %d",
                date_key_names[key], number, least[key], most[key]);
}

/* From the coordinate of the key's dimension. Without one, a whole year or day is in its order. */
static bool keys_of_dimension(enum date_key key, const struct use *use, int64_t **keys,
                              struct error *error)
{
    static const uint64_t whole[KEY_COUNT] = {12, 4, 366, 24};
    const struct view view = {1, {use->view.pick[use->looked_up]}, {0}};
    const uint64_t count = view.pick->count, length = use->input->shape.size[use->looked_up];
    long double *numbers = allocate(count + 1, sizeof *numbers);
    struct text_list labels = {0};
    struct coordinate coordinate;
    const bool has = coordinate_of_axis(&coordinate, use->input, use->looked_up),
               numeric = has && coordinate.variable->layout.numeric;
    bool ok = numeric ? coordinate_numbers_along(&coordinate, &view, 0, count, numbers, error)
              : has   ? read_seasons(key, &coordinate, &labels, error)
                      : length == whole[key] ||
                          FAIL(error, "its dimension %s has no coordinate to look it up by",
                               date_key_names[key]);
    *keys = allocate(count + 1, sizeof **keys);
    for (uint64_t i = 0; ok && i < count; i++) {
        const uint64_t index = pick_index(view.pick, i);
        int season = 0;
        ok = numeric ? check_key(key, numbers[i], error)
                     : !has || parse_choice(index < labels.count ? labels.text[index] : "",
                                            season_names, 4, &season, error);
        (*keys)[i] = numeric ? (fabsl(numbers[i]) < 1e18L ? (int64_t)numbers[i] : -1)
                     : has   ? season
                             : (int64_t)index + (key == KEY_MONTH || key == KEY_DAY_OF_YEAR);
    }
    text_list_free(&labels);
    free(numbers);
    return ok || FAIL_IN_INPUT(error, use->input);
}

static bool keeps_axis(const struct use *use, int own)
{
    for (int p = 0; p < use->ndim; p++)
        if (use->own_axis[p] == own)
            return true;
    return false;
}

static bool has_times(const struct use *use, bool *has, struct error *error)
{
    bool ok = input_times(use->input, has, error);
    *has = ok && *has && keeps_axis(use, use->input->times.axis) && use->looked_up == NO_AXIS;
    return ok;
}

/* A daily climatology that has dates, as CDO's, holds 1 March whether that is day 60 or 61. */
static enum date_key key_for_dates(enum date_key key)
{
    return key == KEY_DAY_OF_YEAR ? KEY_DAY : key;
}

static bool count_keys(const struct groups *groups, const struct use *use, uint64_t *count,
                       struct error *error)
{
    int64_t *keys;
    const bool ok = distinct_keys(key_for_dates(groups->key), use, &keys, count, error);
    free(keys);
    return ok;
}

/* For a reduction that is the first with times. Where others are looked up, it is the one that is
 * least like a climatology: the first that has a key twice, or else the first with the fewest keys,
 * which may be a record of a few months. */
static bool find_grouped(struct groups *groups, const struct domain *domain, bool by_own_times,
                         struct error *error)
{
    uint64_t least = UINT64_MAX;
    for (const struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        uint64_t keys = 0;
        bool has;
        if (!has_times(use, &has, error))
            return false;
        if (!has || !input_times_are_called(use->input, groups->dimension))
            continue;
        if (by_own_times && !count_keys(groups, use, &keys, error))
            return false;
        const uint64_t likeness =
            by_own_times ? (keys < time_count(use) ? 0 : keys) : time_count(use) == 1;
        if (likeness < least) {
            least = likeness;
            groups->use = use;
        }
    }
    return groups->use || FAIL_USAGE(error,
                                     "--by: no input has a dimension '%s' with times, in units "
                                     "such as 'days since 2001-01-01'",
                                     groups->dimension);
}

static void look_up_by(struct use *use, enum date_key key, const struct use *timed)
{
    use->key = key;
    use->timed = timed;
    use->stands_for = timed->input->axis_name[timed->input->times.axis];
}

int groups_axis_of_result(const struct use *use)
{
    if (!use->result || !use->result->is_grouped)
        return NO_AXIS;
    const bool is_pooled = date_key_pools_years(use->result->key);
    for (int d = 0; d < use->view.ndim; d++)
        if (is_pooled ? input_axis_is_called(use->input, d, date_key_names[use->result->key])
                      : input_has_times_along(use->input, d))
            return d;
    return NO_AXIS;
}

/* The keys that do not pool years are listed from the coarsest to the finest. */
static int fineness(const struct use *use)
{
    return groups_axis_of_result(use) == NO_AXIS ? KEY_COUNT : (int)use->result->key;
}

/* A year has no one month, although its middle has. */
static bool check_resolution(enum date_key key, const struct use *timed, struct error *error)
{
    static const int needed[KEY_COUNT] = {[KEY_MONTH] = KEY_YEAR_MONTH,
                                          [KEY_SEASON] = KEY_YEAR_SEASON,
                                          [KEY_DAY_OF_YEAR] = KEY_DATE,
                                          [KEY_DAY] = KEY_DATE,
                                          [KEY_HOUR] = KEY_COUNT};
    return fineness(timed) >= needed[key] ||
           FAIL_USAGE(error, "%s has one value for each %s, which is too coarse to go by the %s",
                      timed->input->name.file, date_key_names[timed->result->key],
                      date_key_names[key]);
}

/* The mask or the weights do not make the values finer. Two results of one key are paired by that,
 * since their times differ if they are of other months. */
bool groups_mark_results(struct domain *domain, struct error *error)
{
    struct use *const end = domain->use + domain->uses;
    for (struct use *use = domain->use; use < end; use++) {
        const struct use *finest = use;
        const int own = groups_axis_of_result(use);
        for (const struct use *other = domain->use; own != NO_AXIS && other < end; other++) {
            bool has;
            if (!has_times(other, &has, error))
                return false;
            const bool is_earlier_twin = other < use && finest == use &&
                                         other->input != use->input &&
                                         fineness(other) == fineness(use);
            if (has && (other->is_value || !use->is_value) &&
                (fineness(other) > fineness(finest) || is_earlier_twin))
                finest = other;
        }
        if (finest != use) {
            if (!check_resolution(use->result->key, finest, error))
                return false;
            use->looked_up = own;
            look_up_by(use, use->result->key, finest);
        }
    }
    return true;
}

/* An operand with times is looked up if it has each key once, as a climatology has. */
static bool mark_lookup(const struct groups *groups, struct use *use, bool by_own_times,
                        struct error *error)
{
    const struct input *grouped = groups->use->input;
    bool has = false;
    if (use->input == grouped || use->looked_up != NO_AXIS)
        return true;
    look_up_by(use, groups->key, groups->use);
    if (!has_times(use, &has, error))
        return false;
    for (int d = 0; d < use->view.ndim && !has; d++)
        if (keeps_axis(use, d) && input_axis_is_called(use->input, d, date_key_names[groups->key]))
            use->looked_up = d;
    if (!has || !by_own_times)
        return true;
    uint64_t keys;
    const bool ok = count_keys(groups, use, &keys, error);
    if (ok && keys == time_count(use))
        use->looked_up = use->input->times.axis;
    return ok;
}

bool groups_begin(struct groups *groups, const char *text, struct domain *domain, bool by_own_times,
                  struct error *error)
{
    const char *dot = strrchr(text, '.');
    bool any = false;
    int key;
    if (!dot)
        return FAIL_USAGE(error, "--by: '%s' is not DIMENSION.KEY, such as time.month", text);
    if (!parse_choice(dot + 1, date_key_names, KEY_COUNT, &key, error))
        return FAIL_WITHIN(error, "--by");
    groups->key = key;
    groups->dimension = text_format("%.*s", (int)(dot - text), text);
    if (!find_grouped(groups, domain, by_own_times, error) ||
        !check_resolution(groups->key, groups->use, error))
        return false;
    for (struct use *use = domain->use; use < domain->use + domain->uses; use++) {
        if (!mark_lookup(groups, use, by_own_times, error))
            return false;
        any |= use->looked_up != NO_AXIS;
    }
    return any || !by_own_times ||
           FAIL_USAGE(
               error,
               "--by %s: no operand has a dimension %s to be looked up by, or one time for each %s",
               text, date_key_names[key], date_key_names[key]);
}

static uint64_t index_among(const int64_t *sorted, uint64_t count, int64_t key)
{
    const int64_t *found = bsearch(&key, sorted, count, sizeof key, by_integer);
    return found ? (uint64_t)(found - sorted) : count;
}

static bool refuse_key(const struct use *use, enum date_key key, int64_t value, struct error *error)
{
    char what[64] = "";
    if (key == KEY_DAY)
        text_append(what, sizeof what, "day %d of month %d", (int)(value % 100),
                    (int)(value / 100));
    else
        text_append(what, sizeof what, "the %s %s", date_key_names[key],
                    date_key_show(key, value).text);
    if (use->result)
        return FAIL(error,
                    "%s has nothing for %s; give it a period that has that, with sel= or --base",
                    use->input->name.file, what);
    return FAIL(error, "--by: %s:%s has nothing for %s", use->input->name.file,
                use->input->name.dataset, what);
}

/* Gives the use one position for each step: the last that has the step's key. */
static bool look_up(struct domain *domain, struct use *use, struct error *error)
{
    const struct use *timed = use->timed;
    struct pick *pick = &use->view.pick[use->looked_up];
    const uint64_t steps = time_count(timed);
    const bool has_own_times =
        use->input->times.are_read && use->input->times.axis == use->looked_up;
    const enum date_key key = has_own_times ? key_for_dates(use->key) : use->key;
    int64_t *held, wanted;
    bool ok = (has_own_times ? keys_of_times : keys_of_dimension)(key, use, &held, error) &&
              (use->view.axis[use->looked_up] == timed->view.axis[timed->input->times.axis] ||
               FAIL(error, "--by: the axes of %s:%s do not match those of the times",
                    use->input->name.file, use->input->name.dataset));
    int64_t *sorted =
        memcpy(allocate(pick->count + 1, sizeof *held), held, pick->count * sizeof *held);
    const uint64_t count = make_distinct(sorted, pick->count);
    uint64_t *of_key = allocate(count + 1, sizeof *of_key);
    struct keys keys = {key, timed, .value = 0};
    struct sequence positions = {0};
    for (uint64_t i = 0; i < pick->count; i++)
        of_key[index_among(sorted, count, held[i])] = i;
    for (uint64_t i = 0; ok && i < steps; i++) {
        ok = key_at(&keys, i, &wanted, error);
        const uint64_t found = ok ? index_among(sorted, count, wanted) : count;
        sequence_add(&positions, of_key[found]);
        ok = ok && (found < count || refuse_key(use, key, wanted, error));
    }
    if (ok)
        domain_narrow(domain, use, use->looked_up, &positions);
    sequence_free(&positions);
    free(of_key);
    free(sorted);
    free(held);
    return ok;
}

/* Of the first and the last season. */
static void note_short_seasons(const struct groups *groups, struct domain *domain)
{
    struct keys keys = {KEY_MONTH, groups->use, .value = 0};
    unsigned months[2] = {0, 0};
    struct error ignored;
    for (uint64_t i = 0; i < groups->of_step.count; i++) {
        const uint64_t group = (uint64_t)sequence_at(&groups->of_step, i);
        int64_t month;
        if ((group == 0 || group == groups->count - 1) && key_at(&keys, i, &month, &ignored))
            months[group > 0] |= 1u << month;
    }
    for (int end = 0; end < 2; end++)
        if (months[end] && __builtin_popcount(months[end]) < 3)
            text_list_add(
                &domain->notes, "the %s season, %s, has only %d of its months",
                end ? "last" : "first",
                date_key_show(groups->key, groups->key_value[end ? groups->count - 1 : 0]).text,
                __builtin_popcount(months[end]));
}

bool groups_form(struct groups *groups, struct domain *domain, struct error *error)
{
    const uint64_t steps = time_count(groups->use);
    struct keys keys = {groups->key, groups->use, .value = 0};
    groups->axis = groups->use->view.axis[groups->use->input->times.axis];
    bool ok = distinct_keys(groups->key, groups->use, &groups->key_value, &groups->count, error) &&
              (groups->axis != NO_AXIS || FAIL_USAGE(error, "--by: the one time of %s is broadcast",
                                                     groups->use->input->name.file));
    groups->steps = allocate(groups->count + 1, sizeof *groups->steps);
    for (uint64_t i = 0, group = 0; ok && i < steps; i++) {
        int64_t value = 0;
        ok = key_at(&keys, i, &value, error);
        group = groups->key_value[group] == value
                    ? group
                    : index_among(groups->key_value, groups->count, value);
        sequence_add(&groups->of_step, group);
        groups->steps[group]++;
    }
    if (ok && groups->key == KEY_YEAR_SEASON)
        note_short_seasons(groups, domain);
    return ok;
}

bool groups_look_up(struct domain *domain, struct error *error)
{
    bool ok = true;
    for (struct use *use = domain->use; ok && use < domain->use + domain->uses; use++)
        ok = use->looked_up == NO_AXIS || look_up(domain, use, error);
    return ok;
}

void groups_free(struct groups *groups)
{
    free(groups->dimension);
    free(groups->key_value);
    free(groups->steps);
    sequence_free(&groups->of_step);
}
