#include "src/reduce/narrowing.h"

#include "src/core/memory.h"
#include "src/core/pattern.h"
#include "src/reduce/finish.h"

#include <stdlib.h>
#include <sys/param.h>

/* In a cell's state until it is finished. Bit 0 means that it is absent. */
enum { CELL_HAS_NAN = 2 };

/* One cell at a time. */
struct narrowing {
    const struct counters *counters;
    struct counting tables; /* from the first cell of the range */
    size_t cell, in_band;
    int count; /* of targets */
    struct targets targets;
    uint64_t rank[2 * MAX_QUANTILES], prefix[2 * MAX_QUANTILES];
    uint64_t *keys; /* room for a table's, twice */
    struct narrowed *narrowed;
};

static uint64_t word_at(const struct narrowing *work, size_t word)
{
    return element_load(work->tables.word, work->tables.words,
                        word * work->tables.stride + work->cell);
}

/* Quickselect for several rising ranks, of which `before` lie below these keys. The keys move to
 * `spare` and back, without a branch that depends on them. */
static void select_keys(uint64_t *keys, uint64_t *spare, size_t count, uint64_t before,
                        const uint64_t *rank, uint64_t *found, int wanted)
{
    while (wanted > 0) {
        const uint64_t random = random_bits(before, count);
        uint64_t sample[3];
        for (int i = 0; i < 3; i++)
            sample[i] = keys[(random >> 21 * i & 0x1fffff) * count >> 21];
        const uint64_t pivot =
            MAX(MIN(sample[0], sample[1]), MIN(MAX(sample[0], sample[1]), sample[2]));
        size_t low = 0, high = count;
        for (size_t i = 0; i < count; i++) {
            const uint64_t key = spare[low] = spare[high - 1] = keys[i];
            low += key < pivot;
            high -= key > pivot;
        }
        int done = 0;
        while (done < wanted && rank[done] < before + low)
            done++;
        select_keys(spare, keys, low, before, rank, found, done);
        while (done < wanted && rank[done] < before + high)
            found[done++] = pivot;
        uint64_t *const above = spare + high;
        spare = keys + high;
        keys = above;
        count -= high, before += high;
        rank += done, found += done, wanted -= done;
    }
}

/* These two take the targets from `first` to `end`, which share a table. They are false if it has
 * fewer keys than the last pass counted. */
static bool take_collected(struct narrowing *work, size_t table, int first, int end)
{
    const size_t count = word_at(work, table);
    if (count >= work->tables.table_words || work->rank[end - 1] >= count)
        return false;
    for (size_t i = 0; i < count; i++)
        work->keys[i] = word_at(work, table + 1 + i);
    select_keys(work->keys, work->keys + count, count, 0, work->rank + first, work->prefix + first,
                end - first);
    return true;
}

static bool take_digits(struct narrowing *work, size_t table, int first, int end)
{
    uint64_t before = 0;
    for (size_t digit = 0; first < end && digit < work->tables.table_words; digit++) {
        const uint64_t count = word_at(work, table + digit);
        for (; first < end && work->rank[first] < before + count; first++) {
            work->rank[first] -= before;
            work->prefix[first] = work->prefix[first] << work->tables.digit_bits | digit;
            work->narrowed->candidates = MAX(work->narrowed->candidates, count);
        }
        before += count;
    }
    return first == end;
}

static void begin_cell(struct narrowing *work)
{
    const struct counters *counters = work->counters;
    const uint64_t nans = word_at(work, NAN_COUNTER);
    uint64_t values = 0;
    for (size_t i = 0; i < (work->tables.mode == COLLECT_KEYS ? 1 : work->tables.table_words); i++)
        values += word_at(work, FIRST_TABLE + i);
    counters->values[work->in_band] = values;
    counters->state[work->in_band] = values + nans < reduction_least_count(counters->reduction, 0)
                                         ? 1
                                     : nans > 0 ? CELL_HAS_NAN
                                                : 0;
    work->narrowed->counted += values + nans;
    targets_choose(&work->targets, &counters->reduction->terms.quantiles, MAX(values, 1));
    memcpy(work->rank, work->targets.rank, work->count * sizeof *work->rank);
    memset(work->prefix, 0, work->count * sizeof *work->prefix);
}

static void load_cell(struct narrowing *work)
{
    for (int t = 0; t < work->count; t++) {
        work->rank[t] = work->counters->rank[t * work->counters->cells + work->in_band];
        work->prefix[t] = element_load(work->tables.word, work->tables.bounds,
                                       t * work->tables.stride + work->cell);
    }
}

static void store_cell(const struct narrowing *work)
{
    for (int t = 0; t < work->count; t++) {
        work->counters->rank[t * work->counters->cells + work->in_band] = work->rank[t];
        element_store(work->tables.word, work->prefix[t], (void *)work->tables.bounds,
                      t * work->tables.stride + work->cell);
    }
}

static bool narrow_targets(struct narrowing *work)
{
    bool ok = true;
    for (int first = 0, end = 0; ok && first < work->count; first = end) {
        while (end < work->count && work->prefix[end] == work->prefix[first])
            end++;
        ok = (work->tables.mode == COLLECT_KEYS ? take_collected : take_digits)(
            work, FIRST_TABLE + (size_t)first * work->tables.table_words, first, end);
    }
    return ok;
}

/* The prefixes are now whole keys. */
static bool finish_cell(struct narrowing *work, struct error *error)
{
    const struct counters *counters = work->counters;
    const struct reduction *reduction = counters->reduction;
    const struct encoding *values = &reduction->values;
    const enum dtype type = reduction->result->type;
    const cell_state state = counters->state[work->in_band];
    targets_choose(&work->targets, &reduction->terms.quantiles,
                   MAX(counters->values[work->in_band], 1));
    for (int t = 0; t < work->count; t++)
        work->prefix[t] = element_of_sort_key(values->type, work->prefix[t] ^ work->tables.flip);
    for (int i = 0; i < reduction->terms.quantiles.count; i++) {
        struct rounded value = {.kind = ROUNDED_ABSENT};
        if (state == CELL_HAS_NAN)
            value = round_key(type, key_of_real(NAN), &(struct encoding){.type = DTYPE_FLOAT64});
        else if (state == 0)
            value = quantile_between(type, values, work->prefix[work->targets.of_quantile[i].lower],
                                     work->prefix[work->targets.of_quantile[i].upper],
                                     work->targets.of_quantile[i].share);
        if (!finish_value(reduction, 0, value, &counters->rank[i * counters->cells + work->in_band],
                          error))
            return false;
    }
    return true;
}

bool narrow_cells(const struct counters *counters, size_t first, size_t count,
                  struct narrowed *narrowed, struct error *error)
{
    struct narrowing *work = allocate(1, sizeof *work);
    const struct counting *tables = &counters->host;
    const bool collects = tables->mode == COLLECT_KEYS;
    const bool is_last = counters_pass_is_last(counters);
    bool ok = true;
    work->counters = counters;
    work->tables = counting_from(tables, first);
    work->count = quantiles_targets(&counters->reduction->terms.quantiles);
    work->keys = allocate(collects ? tables->table_words : 1, 2 * sizeof *work->keys);
    work->narrowed = narrowed;
    for (; ok && work->cell < count; work->cell++) {
        work->in_band = first + work->cell;
        (tables->known_bits == 0 ? begin_cell : load_cell)(work);
        ok = counters->state[work->in_band] != 0 || narrow_targets(work) ||
             FAIL(error, "it has changed between two passes");
        if (ok && is_last)
            ok = finish_cell(work, error);
        else
            store_cell(work);
    }
    free(work->keys);
    free(work);
    return ok;
}
