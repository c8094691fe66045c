#include "src/study/trial.h"

#include "kernels/common/map.h"
#include "src/backend/axes.h"
#include "src/core/dtype.h"
#include "src/core/rounding.h"

#include <stdlib.h>
#include <sys/param.h>

/* A slow kernel stops repeating after this long, once it has three samples. */
static const double PATIENCE_SECONDS = 2;

static size_t block_elements(const struct testbed *bed)
{
    return bed->block_bytes / dtype_size(bed->type);
}

static bool exact_equal(struct exact a, const struct exact *b)
{
    static const struct exact zero;
    for (int i = 0; i < EXACT_WORDS; i++)
        a.word[i] -= b->word[i];
    exact_carry(&a);
    return memcmp(&a, &zero, sizeof a) == 0;
}

/* What the whole arrays come to, from totals_take and map_element. Leaves the block's element-wise
 * result in `mapped`. */
static struct totals expected_totals(const struct testbed *bed, const struct task *task,
                                     void *mapped)
{
    const void *a = bed->block[0].data, *b = bed->block[1].data;
    const struct task summed = {1, {task->mapped}, .keeps = task->keeps};
    struct totals block = {0}, whole = {0};
    for (size_t i = 0; i < block_elements(bed); i++) {
        uint64_t bits;
        if (task->map != MAP_NONE) {
            map_element(task, element_load(bed->type, a, i), element_load(bed->type, b, i), &bits,
                        &(unsigned){0});
            element_store(bed->type, bits, mapped, i);
        }
        if (task->keeps)
            totals_take(&block, task->map == MAP_NONE ? task : &summed,
                        task->map == MAP_NONE ? a : mapped, b, i);
    }
    for (size_t offset = 0; offset < bed->bytes; offset += bed->block_bytes)
        totals_merge(&whole, &block);
    return whole;
}

static bool check_whole(struct testbed *bed, const struct task *task, const struct totals *got,
                        bool *right, struct error *error)
{
    void *mapped = allocate(bed->block_bytes, 1), *fetched = allocate(bed->block_bytes, 1);
    struct totals expected = expected_totals(bed, task, mapped);
    bool ok = true;
    *right = exact_equal(expected.sum, &got->sum) &&
             exact_equal(expected.products, &got->products) && expected.highest == got->highest &&
             expected.lowest == got->lowest;
    int ends = task->map == MAP_NONE ? 0 : bed->bytes == bed->block_bytes ? 1 : 2;
    for (int end = 0; ok && end < ends; end++) {
        size_t offset = end * (bed->bytes - bed->block_bytes);
        char *at = (char *)bed->array[ARRAY_MAPPED].data + offset;
        ok = testbed_get(bed, fetched, at, bed->block_bytes, error);
        *right &= memcmp(mapped, fetched, bed->block_bytes) == 0;
        /* The next trial must not pass on what this one wrote. */
        ok = ok && testbed_put(bed, at, bed->block[0].data, bed->block_bytes, error);
    }
    free(mapped);
    free(fetched);
    return ok;
}

/* Cells spread from the first to the last. */
static bool check_cells(struct testbed *bed, const struct axes *axes, bool *right,
                        struct error *error)
{
    enum { SAMPLES = 16 };
    *right = true;
    for (uint32_t sample = 0; sample < SAMPLES; sample++) {
        uint32_t cell = (axes->cells.count - 1) * sample / (SAMPLES - 1);
        struct exact expected = {{0}}, got = {{0}};
        double word[SUM_LEVELS + 1];
        for (int k = 0; k <= SUM_LEVELS; k++)
            if (!testbed_get(bed, &word[k], (double *)bed->cells.plane[PLANE_SUM + k] + cell,
                             sizeof *word, error))
                return false;
        for (int k = 0; k < SUM_LEVELS; k++)
            exact_add(&got, term_of_real(word[k]));
        for (uint32_t step = 0; step < axes->steps.count; step++) {
            size_t index = axis_offset(&axes->cells, cell) + axis_offset(&axes->steps, step);
            uint64_t bits =
                element_load(bed->type, bed->block[0].data, index % block_elements(bed));
            exact_add(&expected, term_of_element(bed->type, bits));
        }
        *right &= exact_equal(expected, &got) && word[SUM_LEVELS] == 0;
    }
    return true;
}

/* Loosely, and on narrow data only: it shows that the baseline read the arrays. */
static bool baseline_is_close(const struct testbed *bed, enum baseline baseline, double value)
{
    if (bed->wide || bed->type != DTYPE_FLOAT64 || baseline > BASELINE_DOT)
        return true;
    const struct encoding plain = {.type = bed->type};
    const struct task task = {baseline == BASELINE_DOT ? 2 : 1, {plain, plain}, .keeps = KEEP_SUM};
    struct totals totals = expected_totals(bed, &task, NULL);
    double exact =
        round_sum(baseline == BASELINE_DOT ? &totals.products : &totals.sum, &plain, 1, 1);
    return fabs(value - exact) <= 1e-6 * fabs(exact);
}

struct run {
    struct task task;
    struct axes matrix;
    const struct axes *axes;
    size_t count, baseline_count;
    bool has_kernel, has_baseline;
};

static void prepare(const struct testbed *bed, const struct trial *trial, struct run *run)
{
    const struct encoding plain = {.type = bed->type};
    bool mapping = trial->map != MAP_NONE, transfer = trial->baseline >= BASELINE_UPLOAD;
    size_t item = dtype_size(bed->type), side = testbed_side(bed, bed->type);
    *run = (struct run){
        .task = {mapping || trial->keeps == KEEP_PRODUCTS ? 2 : 1,
                 {plain, plain},
                 trial->map,
                 mapping,
                 false,
                 plain,
                 trial->keeps},
        .count = trial->reduced ? side * side : bed->bytes / item,
        .baseline_count = (transfer ? MIN(bed->bytes, TRANSFER_BYTES) : bed->bytes) / item,
        .has_kernel = mapping || trial->keeps,
        .has_baseline = bed->backend->baseline_name(trial->baseline) != NULL,
    };
    if (trial->reduced) {
        run->matrix = axes_of(&(struct box){2, {0}, {side, side}}, trial->reduced);
        run->axes = &run->matrix;
    }
}

bool trial_run(struct testbed *bed, const struct trial *trial, int repeats, struct timed *kernel,
               struct timed *baseline, struct error *error)
{
    struct run run;
    struct totals totals = {0};
    double *kernel_seconds = allocate(repeats + 1, sizeof(double)), value = 0, start = timing_now();
    double *baseline_seconds = allocate(repeats + 1, sizeof(double));
    bool ok = true, right = true;
    int done = 0;
    prepare(bed, trial, &run);
    for (; ok && done <= repeats && (done <= 3 || timing_now() - start < PATIENCE_SECONDS); done++)
        ok = (!run.has_baseline || testbed_time_baseline(bed, trial->baseline, run.baseline_count,
                                                         &value, &baseline_seconds[done], error)) &&
             (!run.has_kernel || testbed_time_task(bed, &run.task, run.count, run.axes, &totals,
                                                   &kernel_seconds[done], error));
    if (ok && run.has_kernel)
        ok = run.axes ? check_cells(bed, run.axes, &right, error)
                      : check_whole(bed, &run.task, &totals, &right, error);
    if (ok) {
        size_t item = dtype_size(bed->type);
        size_t arrays = run.has_kernel ? run.task.inputs + run.task.keep_mapped : 0;
        size_t baseline_arrays =
            trial->baseline == BASELINE_DOT || trial->baseline == BASELINE_COPY ? 2 : 1;
        *kernel =
            (struct timed){timing_spread(kernel_seconds + 1, done - 1), arrays * run.count * item};
        *baseline = (struct timed){timing_spread(baseline_seconds + 1, done - 1),
                                   run.has_baseline * baseline_arrays * run.baseline_count * item};
        right &= !run.has_baseline || baseline_is_close(bed, trial->baseline, value);
    }
    free(kernel_seconds);
    free(baseline_seconds);
    return ok &&
           (right || FAIL(error, "bench: the result of %s on %s is wrong; suspect the hardware",
                          trial->name, dtype_name(bed->type)));
}
