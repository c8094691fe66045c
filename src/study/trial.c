#include "src/study/trial.h"

#include "src/backend/axes.h"
#include "src/core/dtype.h"
#include "src/core/rounding.h"
#include "src/query/compile.h"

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

static uint64_t apply_formula(const struct trial *trial, enum dtype type, double x, double y)
{
    const float a = (float)x, b = (float)y;
    if (trial->formula == FORMULA_ADD)
        return element_of_real(type, type == DTYPE_FLOAT32 ? a + b : x + y);
    return element_of_real(type,
                           type == DTYPE_FLOAT32 ? sqrtf(a * a + b * b) : sqrt(x * x + y * y));
}

/* What the whole arrays come to, from totals_take. Leaves the block's element-wise result in
 * `mapped`. */
static struct totals expected_totals(const struct testbed *bed, const struct trial *trial,
                                     const struct task *task, void *mapped)
{
    const void *a = bed->block[0].data, *b = bed->block[1].data;
    const enum dtype type = bed->type;
    struct totals block[2] = {{0}}, whole = {0};
    for (size_t i = 0; i < block_elements(bed); i++) {
        if (trial->formula != FORMULA_NONE)
            element_store(type,
                          apply_formula(trial, type, element_real(type, element_load(type, a, i)),
                                        element_real(type, element_load(type, b, i))),
                          mapped, i);
        if (task->keeps)
            totals_take(block, task,
                        (const void *[MAX_TASK_INPUTS]){trial->formula == FORMULA_NONE ? a : mapped,
                                                        b, b, b},
                        i);
    }
    for (size_t offset = 0; offset < bed->bytes; offset += bed->block_bytes)
        totals_merge(&whole, block);
    return whole;
}

static bool check_whole(struct testbed *bed, const struct trial *trial, const struct task *task,
                        const struct totals *got, bool *right, struct error *error)
{
    void *mapped = allocate(bed->block_bytes, 1), *fetched = allocate(bed->block_bytes, 1);
    struct totals expected = expected_totals(bed, trial, task, mapped);
    bool ok = true;
    *right = exact_equal(expected.sum, &got->sum) &&
             exact_equal(expected.products, &got->products) && expected.highest == got->highest &&
             expected.lowest == got->lowest;
    int ends = trial->formula == FORMULA_NONE ? 0 : bed->bytes == bed->block_bytes ? 1 : 2;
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
    struct totals totals = expected_totals(bed, &(struct trial){0}, &task, NULL);
    double exact = double_of_bits(
        round_sum(DTYPE_FLOAT64, baseline == BASELINE_DOT ? &totals.products : &totals.sum, &plain,
                  1, 1)
            .bits);
    return fabs(value - exact) <= 1e-6 * fabs(exact);
}

struct run {
    struct computation computation;
    struct axes matrix;
    const struct axes *axes;
    size_t count, baseline_count;
    bool has_kernel, has_baseline;
};

/* No such program is past a limit. */
static void define_computation(const struct testbed *bed, const struct trial *trial, size_t count,
                               struct computation *computation)
{
    const struct encoding plain = {.type = bed->type};
    const struct box shape = {1, {0}, {count}};
    const bool paired = trial->keeps == KEEP_PRODUCTS;
    struct array_source sources[2];
    struct value x[2];
    struct graph graph = {0};
    struct goals goals = goals_none();
    struct error ignored;
    for (int i = 0; i < 2; i++) {
        sources[i] = (struct array_source){
            .encoding = plain,
            .array = {.source = i, .type = bed->type, .view = view_of_shape(&shape), .columns = 1}};
        x[i] = graph_load(&graph, i, 0, &plain, 1);
        if (trial->formula == FORMULA_SPEED)
            x[i] = graph_binary(&graph, OP_MUL, x[i], x[i]);
        goals.direct[i] = trial->formula == FORMULA_NONE && i <= paired ? i : NO_ARRAY;
    }
    if (trial->formula != FORMULA_NONE) {
        const struct value sum = graph_binary(&graph, OP_ADD, x[0], x[1]);
        goals.stored[STORE_FIRST] =
            trial->formula == FORMULA_SPEED ? graph_unary(&graph, OP_SQRT, sum) : sum;
        goals.encoding[STORE_FIRST] = plain;
    }
    computation->region = shape;
    computation->written = trial->formula != FORMULA_NONE ? STORE_FIRST : NO_STORE;
    computation->task =
        (struct task){trial->keeps ? 1 + paired : 0, {plain, plain}, .keeps = trial->keeps};
    compile(&graph, &(struct arrays){sources, 2, shape, 0}, &goals, computation, &ignored);
    graph_free(&graph);
}

static void prepare(const struct testbed *bed, const struct trial *trial, struct run *run)
{
    bool mapping = trial->formula != FORMULA_NONE, transfer = trial->baseline >= BASELINE_UPLOAD;
    size_t item = dtype_size(bed->type), side = testbed_side(bed, bed->type);
    *run = (struct run){
        .count = trial->reduced ? side * side : bed->bytes / item,
        .baseline_count = (transfer ? MIN(bed->bytes, TRANSFER_BYTES) : bed->bytes) / item,
        .has_kernel = mapping || trial->keeps,
        .has_baseline = bed->backend->baseline_name(bed->backend, trial->baseline) != NULL,
    };
    define_computation(bed, trial, run->count, &run->computation);
    if (trial->reduced) {
        const struct box matrix = {2, {0}, {side, side}};
        run->matrix = axes_of(&matrix, &matrix, trial->reduced);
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
             (!run.has_kernel || testbed_time_computation(bed, &run.computation, run.axes, &totals,
                                                          &kernel_seconds[done], error));
    if (ok && run.has_kernel)
        ok = run.axes ? check_cells(bed, run.axes, &right, error)
                      : check_whole(bed, trial, &run.computation.task, &totals, &right, error);
    if (ok) {
        size_t item = dtype_size(bed->type);
        size_t arrays =
            run.has_kernel ? run.computation.arrays + (trial->formula != FORMULA_NONE) : 0;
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
