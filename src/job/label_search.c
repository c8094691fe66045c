#include "src/job/label_search.h"

#include "src/core/budget.h"
#include "src/core/dtype.h"
#include "src/core/memory.h"
#include "src/core/real.h"
#include "src/core/sorted.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* Two slots or up to four, and a place in the list. */
enum { LABEL_BYTES = 5 * sizeof(uint64_t) };

/* The labels so far, in a hash table that all workers add to. */
struct label_set {
    struct sink base;
    struct buffer memory;
    _Atomic uint64_t *slot; /* a label, XORed with the marker of missing ones, so that 0 is none */
    int slot_bits;
    int64_t *list;
    atomic_uint_fast64_t count;
    uint64_t room;
};

static bool refuse_more(const struct label_set *set, struct error *error)
{
    return set->room == MAX_LABELS
               ? FAIL(error, "--labels: there are more than %d different ones, which is the limit",
                      MAX_LABELS)
               : FAIL(error,
                      "--labels: there are more than %" PRIu64 " different ones, which is all that "
                      "this --memory holds; each takes %d bytes of it, and the limit is %d",
                      set->room, 2 * LABEL_BYTES, MAX_LABELS);
}

static bool add_label(struct label_set *set, int64_t label, struct error *error)
{
    const uint64_t key = (uint64_t)label ^ *dtype_with_marker(DTYPE_INT64).marker,
                   last = (UINT64_C(1) << set->slot_bits) - 1;
    for (uint64_t at = key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - set->slot_bits);;
         at = (at + 1) & last) {
        uint64_t found = set->slot[at];
        if (found == 0 && atomic_compare_exchange_strong(&set->slot[at], &found, key))
            break;
        if (found == key)
            return true;
    }
    const uint64_t place = set->count++;
    if (place < set->room)
        set->list[place] = label;
    return place < set->room || refuse_more(set, error);
}

static bool take_box(struct sink *sink, void *writer, const struct result_box *box,
                     struct phases *phases, struct error *error)
{
    const struct encoding *encoding = &sink->terms.format->variable->encoding;
    const uint64_t *bits = box->data;
    (void)writer, (void)phases;
    for (uint64_t i = 0, count = box_count(&box->box); i < count; i++) {
        if ((i > 0 && bits[i] == bits[i - 1]) || bits[i] == *encoding->marker)
            continue;
        const double real = double_of_bits(bits[i]);
        const bool is_real = dtype_is_float(encoding->type);
        if (is_real && !(real == rint(real) && fabs(real) < 0x1p63))
            return FAIL(error,
                        "--labels: %s is not a whole number of 64 bits; floor(x) or round(x) makes "
                        "whole numbers, and --where leaves elements out",
                        text_real(real).text);
        if (!add_label((struct label_set *)sink, is_real ? (int64_t)real : (int64_t)bits[i], error))
            return false;
    }
    return true;
}

static void close_set(struct sink *sink)
{
    buffer_close(&((struct label_set *)sink)->memory);
    free(sink);
}

/* Each worker may fill one slot more before it learns that there is no room. */
static bool open_set(struct stage *stage, const struct context *context, struct error *error)
{
    struct label_set *set = allocate(1, sizeof *set);
    stage->sink = &set->base;
    set->base =
        (struct sink){.terms.format = &stage->query.format, .write = take_box, .close = close_set};
    set->room = MIN(budget_share(team_min(context->team, context->memory), SHARE_MAP) / LABEL_BYTES,
                    MAX_LABELS);
    const uint64_t most = MIN(set->room, box_count(query_region(&stage->query)));
    for (set->slot_bits = 1; UINT64_C(1) << set->slot_bits < 2 * most + context->mine.threads;)
        set->slot_bits++;
    if (!buffer_open(&set->memory, ((UINT64_C(1) << set->slot_bits) + most) * sizeof(uint64_t),
                     error))
        return false;
    set->slot = set->memory.data;
    set->list = (int64_t *)set->memory.data + (UINT64_C(1) << set->slot_bits);
    return true;
}

/* Collective. Gives every rank the labels of all. */
static bool share_labels(struct label_set *set, const struct team *team, struct error *error)
{
    enum { PIECE = 4096 };
    const uint64_t own = set->count, longest = team->ranks > 1 ? team_max(team, own) : 0;
    bool ok = true;
    for (uint64_t first = 0; ok && first < longest; first += PIECE) {
        size_t bytes = MIN(own - MIN(first, own), PIECE) * sizeof *set->list;
        int64_t *all = team_concatenate(team, set->list + MIN(first, own), &bytes);
        for (size_t i = 0; ok && i < bytes / sizeof *all; i++)
            ok = add_label(set, all[i], error);
        free(all);
        ok = team_agree(team, ok, error);
    }
    return ok;
}

bool label_search_run(struct job *job, const struct request *request, int64_t **labels,
                      uint64_t *count, struct error *error)
{
    const struct context *context = job->resources.context;
    const struct team *team = context->team;
    struct context rest = *context;
    struct request search = *request;
    struct stage stage;
    search.stage.finds_labels = true;
    search.output = (struct request_output){0};
    rest.memory -= budget_share(rest.memory, SHARE_MAP);
    bool ok =
        stage_open(&stage, &search, &job->resources, error) &&
        team_agree(team, team->rank != 0 || output_check_target(&job->resources.output, error),
                   error) &&
        team_agree(team, open_set(&stage, context, error), error) &&
        stage_compute(&stage, &(struct stage_resources){.context = &rest}, error) &&
        share_labels((struct label_set *)stage.sink, team, error);
    const struct label_set *set = (struct label_set *)stage.sink;
    ok = ok && (set->count > 0 || FAIL(error, "--labels: no element has a label"));
    if (ok) {
        *count = make_distinct(set->list, set->count);
        *labels = memcpy(allocate(*count, sizeof **labels), set->list, *count * sizeof **labels);
    }
    stage_close(&stage);
    return ok;
}
