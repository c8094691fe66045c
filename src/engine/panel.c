#include "src/engine/panel.h"

#include "src/core/totals.h"
#include "src/engine/combine.h"

#include <sys/param.h>

enum {
    CELLS_PER_LOCK = 2048,
    /* A value causes at most four additions to a digit, and a tile at most 2^30. */
    VALUES_PER_CARRY = 1 << 26,
};

static struct exact_view form_for(const struct task *task)
{
    return task->reduce == REDUCE_SUM ? exact_view_for(task->input[0].type)
                                      : (struct exact_view){0};
}

size_t panel_cell_bytes(const struct task *task)
{
    return sizeof(struct partial) + form_for(task).words * sizeof(int64_t) + sizeof(bool);
}

bool panel_open(struct panel *panel, const struct task *task, size_t cells, struct error *error)
{
    *panel = (struct panel){.task = task, .form = form_for(task)};
    for (int i = 0; i < PANEL_LOCKS; i++)
        pthread_mutex_init(&panel->lock[i], NULL);
    return buffer_open(&panel->partials, cells * sizeof(struct partial), error) &&
           buffer_open(&panel->words, cells * panel->form.words * sizeof(int64_t), error) &&
           buffer_open(&panel->spilled, cells * sizeof(bool), error);
}

void panel_close(struct panel *panel)
{
    buffer_close(&panel->partials);
    buffer_close(&panel->words);
    buffer_close(&panel->spilled);
}

static struct partial *partial_of(const struct panel *panel, size_t cell)
{
    return (struct partial *)panel->partials.data + cell;
}

static bool *spilled(const struct panel *panel, size_t cell)
{
    return (bool *)panel->spilled.data + cell;
}

/* Moves the partial's value into the cell's exact sum, and gives that sum. */
static struct exact_view spill(struct panel *panel, size_t cell)
{
    struct partial *partial = partial_of(panel, cell);
    struct exact_view sum = panel->form;
    sum.word = (int64_t *)panel->words.data + cell * sum.words;
    exact_add_partial(sum, partial);
    partial->high = partial->low = 0;
    *spilled(panel, cell) = true;
    return sum;
}

static void add_cell(struct panel *panel, size_t cell, const struct partial *added,
                     const struct axes *axes, const void *tile, uint32_t tile_cell)
{
    struct partial *running = partial_of(panel, cell), merged = *running;
    int64_t before = running->count;
    partial_merge(panel->task->reduce, &merged, added);
    if (partial_is_exact(&merged))
        *running = merged;
    else if (partial_is_exact(added))
        exact_add_partial(spill(panel, cell), added);
    else
        exact_add_cell(spill(panel, cell), &panel->task->input[0], axes, tile, tile_cell);
    running->count = merged.count;
    if (before / VALUES_PER_CARRY != merged.count / VALUES_PER_CARRY && *spilled(panel, cell))
        exact_carry(spill(panel, cell));
}

void panel_add(struct panel *panel, size_t first, const struct axes *axes, const void *tile,
               const struct partial *partials)
{
    for (uint32_t i = 0; i < axes->cells.count;) {
        size_t stripe = (first + i) / CELLS_PER_LOCK;
        size_t end = MIN(axes->cells.count, (stripe + 1) * CELLS_PER_LOCK - first);
        pthread_mutex_lock(&panel->lock[stripe % PANEL_LOCKS]);
        for (; i < end; i++)
            add_cell(panel, first + i, &partials[i], axes, tile, i);
        pthread_mutex_unlock(&panel->lock[stripe % PANEL_LOCKS]);
    }
}

static void flip_keys(struct panel *panel, size_t cells)
{
    for (size_t cell = 0; cell < cells; cell++)
        partial_of(panel, cell)->key ^= SIGN_BIT;
}

/* The partials travel as words. Of a sum only the count is left in them. An extreme gets the
 * largest count, which is enough to tell whether the cell has any value. */
void panel_combine(struct panel *panel, const struct team *team, size_t cells)
{
    size_t partial_words = cells * sizeof(struct partial) / sizeof(int64_t);
    size_t sum_words = cells * panel->form.words;
    if (panel->task->reduce == REDUCE_SUM) {
        for (size_t cell = 0; cell < cells; cell++)
            exact_carry(spill(panel, cell));
        combine_words(team, panel->words.data, sum_words, MPI_SUM);
        combine_words(team, panel->partials.data, partial_words, MPI_SUM);
    } else {
        flip_keys(panel, cells);
        combine_words(team, panel->partials.data, partial_words, MPI_MAX);
        flip_keys(panel, cells);
    }
    if (team->rank == 0)
        return;
    memset(panel->partials.data, 0, partial_words * sizeof(int64_t));
    memset(panel->spilled.data, 0, cells * sizeof(bool));
    if (sum_words > 0)
        memset(panel->words.data, 0, sum_words * sizeof(int64_t));
}

struct partial panel_take(struct panel *panel, size_t cell, struct exact_view sum)
{
    struct partial result = *partial_of(panel, cell);
    if (*spilled(panel, cell)) {
        struct exact_view own = spill(panel, cell);
        memcpy(sum.word, own.word, own.words * sizeof *own.word);
        memset(own.word, 0, own.words * sizeof *own.word);
        *spilled(panel, cell) = false;
        result.low = NAN;
    }
    *partial_of(panel, cell) = (struct partial){.count = 0};
    return result;
}
