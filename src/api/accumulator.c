/* Exact sums of a caller's arrays. */
#include "include/cudist_mpi.h"
#include "src/api/context.h"
#include "src/cluster/reducing.h"
#include "src/core/dtype.h"
#include "src/core/rounding.h"

#include <stdlib.h>
#include <sys/param.h>

struct cudist_accumulator {
    struct totals totals;
    /* These combine by addition. The last two count arrays. */
    struct {
        uint64_t count, with_floats, with_signs;
    } tally;
};

cudist_accumulator *cudist_accumulator_open(void)
{
    return allocate(1, sizeof(cudist_accumulator));
}

void cudist_accumulator_close(cudist_accumulator *accumulator)
{
    free(accumulator);
}

cudist_status cudist_accumulator_add(cudist_accumulator *accumulator, cudist_context *context,
                                     const cudist_array *array)
{
    struct call call;
    struct layout layout;
    bool ok = call_begin(&call, array->is_on_gpu ? context_touches(context) : 0) &&
              layout_of_array(array, &layout, &call.error) &&
              (layout.numeric || FAIL_USAGE(&call.error, "text has no sum")) &&
              context_take_array(context, array, &call.error);
    const uint64_t count = ok ? box_count(&layout.shape) : 0;
    if (ok && array->is_on_gpu)
        ok = summing_on_device(&context->summing, layout.type, array->data, count,
                               &accumulator->totals, &call.error);
    else if (ok)
        summing_on_host(context->context.mine.threads, layout.type, array->data, count,
                        &accumulator->totals);
    if (ok) {
        accumulator->tally.count += count;
        accumulator->tally.with_floats += dtype_is_float(layout.type);
        accumulator->tally.with_signs += dtype_is_signed(layout.type);
    }
    return call_end(&call, ok);
}

void cudist_accumulator_merge(cudist_accumulator *into, const cudist_accumulator *from)
{
    totals_merge(&into->totals, &from->totals);
    into->tally.count += from->tally.count;
    into->tally.with_floats += from->tally.with_floats;
    into->tally.with_signs += from->tally.with_signs;
}

uint64_t cudist_accumulator_count(const cudist_accumulator *accumulator)
{
    return accumulator->tally.count;
}

cudist_dtype cudist_accumulator_dtype(const cudist_accumulator *accumulator)
{
    return accumulator->tally.with_floats  ? CUDIST_FLOAT64
           : accumulator->tally.with_signs ? CUDIST_INT64
                                           : CUDIST_UINT64;
}

static bool store_rounded(const struct exact *sum, uint64_t count, uint64_t divisor,
                          cudist_dtype dtype, void *to, uint64_t index, struct error *error)
{
    const enum dtype type = (enum dtype)dtype;
    if ((unsigned)dtype >= CUDIST_TEXT || dtype == CUDIST_FLOAT16)
        return FAIL_USAGE(error, "a sum is rounded to an integer type, float32 or float64");
    if (divisor == 0)
        return FAIL(error, "there is no mean of no values");
    const struct rounded value =
        round_sum(type, sum, &(struct encoding){.type = DTYPE_FLOAT64}, count, divisor);
    if (value.kind != ROUNDED_ELEMENT)
        return FAIL(error, "the result, %s, does not fit in %s", value.digits.text,
                    dtype_name(type));
    element_store(type, value.bits, to, index);
    return true;
}

static cudist_status round_quotient(const cudist_accumulator *accumulator, uint64_t divisor,
                                    cudist_dtype dtype, void *to)
{
    struct call call;
    const bool ok =
        call_begin(&call, 0) && store_rounded(&accumulator->totals.sum, accumulator->tally.count,
                                              divisor, dtype, to, 0, &call.error);
    return call_end(&call, ok);
}

cudist_status cudist_accumulator_sum(const cudist_accumulator *accumulator, cudist_dtype dtype,
                                     void *sum)
{
    return round_quotient(accumulator, 1, dtype, sum);
}

cudist_status cudist_accumulator_mean(const cudist_accumulator *accumulator, cudist_dtype dtype,
                                      void *mean)
{
    return round_quotient(accumulator, accumulator->tally.count, dtype, mean);
}

cudist_status cudist_accumulator_allreduce_fortran(cudist_accumulator *accumulator,
                                                   int communicator)
{
    struct call call;
    struct team team;
    const bool ok = call_begin(&call, 0) && team_borrow(&team, communicator, &call.error) &&
                    team_agree(&team, accumulator || FAIL(&call.error, "a rank has no sum to add"),
                               &call.error);
    if (ok) {
        team_sum(&team, (uint64_t *)&accumulator->totals, TOTALS_SUMMED_WORDS);
        team_sum(&team, &accumulator->tally.count, sizeof accumulator->tally / sizeof(uint64_t));
        totals_carry(&accumulator->totals);
    }
    return call_end(&call, ok);
}

/* Each rank gets a part of every rank's elements, and rounds the sums of those. */
static bool allreduce_piece(const struct team *team, enum dtype type, const char *send,
                            char *receive, uint64_t count, struct error *error)
{
    const size_t item = dtype_size(type), part = divide_up(count, team->ranks);
    char *mine = memcpy(allocate(part * team->ranks, item), send, count * item),
         *theirs = team_exchange(team, mine, part * item);
    bool ok = true;
    for (size_t i = 0; ok && i < part; i++) {
        struct exact sum = {0};
        for (int rank = 0; rank < team->ranks; rank++)
            exact_add(&sum, term_of_element(type, element_load(type, theirs, rank * part + i)));
        exact_carry(&sum);
        ok = store_rounded(&sum, team->ranks, 1, (cudist_dtype)type, mine, i, error);
    }
    ok = team_agree(team, ok, error);
    char *all = ok ? team_gather(team, mine, part * item) : NULL;
    if (ok)
        memcpy(receive, all, count * item);
    free(all);
    free(theirs);
    free(mine);
    return ok;
}

cudist_status cudist_allreduce_fortran(const void *send, void *receive, uint64_t count,
                                       cudist_dtype dtype, int communicator)
{
    struct call call;
    struct team team;
    const uint64_t terms[] = {count, dtype};
    bool ok = call_begin(&call, 0) && team_borrow(&team, communicator, &call.error) &&
              (team_first_different(&team, terms, sizeof terms) == 0 ||
               FAIL_USAGE(&call.error, "the ranks have different counts or types")) &&
              ((unsigned)dtype < CUDIST_TEXT || FAIL_USAGE(&call.error, "text has no sum"));
    for (uint64_t done = 0; ok && done < count; done += MESSAGE_WORDS) {
        const size_t offset = done * dtype_size((enum dtype)dtype);
        ok = allreduce_piece(&team, (enum dtype)dtype, (const char *)send + offset,
                             (char *)receive + offset, MIN(count - done, MESSAGE_WORDS),
                             &call.error);
    }
    return call_end(&call, ok);
}
