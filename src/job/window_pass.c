#include "src/job/window_pass.h"

#include "src/core/parallel.h"
#include "src/format/io.h"
#include "src/format/lock.h"
#include "src/query/inner.h"
#include "src/reduce/finish.h"
#include "src/reduce/window.h"

#include <sys/param.h>

/* More would push the columns' state out of a core's cache. */
enum { MOST_COLUMNS = 4096, BLOCK_BYTES = 1 << 17 };

/* The array is `outer` x `length` x `inner`. A strip is some neighbouring columns, all along the
 * axis. */
struct strips {
    const struct query *query;
    const struct window *window;
    const struct encoding *encoding;
    int descriptor;
    uint64_t offset, length, inner, width;
    atomic_uint_least64_t next;
    uint64_t end;
    atomic_bool has_failed;
    struct error *error; /* for the first thread that fails */
};

struct column_strip {
    const struct strips *all;
    uint64_t offset, columns;
};

static bool move_rows(const struct column_strip *strip, bool writes, uint64_t first, uint64_t count,
                      char *rows, struct error *error)
{
    const struct strips *all = strip->all;
    const size_t item = dtype_size(all->encoding->type), row_bytes = strip->columns * item;
    const uint64_t together = strip->columns == all->inner ? count : 1;
    bool ok = true;
    for (uint64_t r = 0; ok && r < count; r += together) {
        const uint64_t at = strip->offset + (first + r) * all->inner * item;
        ok = writes
                 ? io_write(all->descriptor, rows + r * row_bytes, together * row_bytes, at, error)
                 : io_read(all->descriptor, rows + r * row_bytes, together * row_bytes, at, error);
    }
    return ok || FAIL_WITHIN(error, "the temporary file of a window");
}

/* A result lags behind the last value that it needs, so it only replaces one that has been read.
 * The windows lie after the block of rows. */
static bool run_strip(const struct column_strip *strip, char *rows, struct error *error)
{
    const struct strips *all = strip->all;
    const enum dtype type = all->encoding->type;
    const size_t row_bytes = strip->columns * dtype_size(type);
    const uint64_t lag = all->window->after, steps = all->length + lag,
                   block = BLOCK_BYTES / row_bytes;
    struct windows windows;
    bool ok = true;
    memset(rows + BLOCK_BYTES, 0,
           windows_begin(&windows, all->window, all->encoding, strip->columns, rows + BLOCK_BYTES));
    for (uint64_t first = 0; ok && first < steps; first += block) {
        const uint64_t count = MIN(block, steps - first),
                       stored = MIN(count, all->length - MIN(first, all->length)),
                       early = MIN(count, lag - MIN(first, lag));
        ok = move_rows(strip, false, first, stored, rows, error);
        for (uint64_t i = stored * strip->columns; i < count * strip->columns; i++)
            element_store(type, encoding_filler(all->encoding), rows, i);
        for (uint64_t r = 0; ok && r < count; r++)
            windows_step(&windows, rows + r * row_bytes,
                         all->window->kind == WINDOW_RUN_LENGTH &&
                             inner_window_jumps(all->query, first + r));
        ok = ok && move_rows(strip, true, first + early - lag, count - early,
                             rows + early * row_bytes, error);
    }
    return ok && (!*windows.has_collided || FAIL(error, COLLISION_TEXT));
}

static void *run_strips(void *argument)
{
    struct strips *all = argument;
    const uint64_t across = divide_up(all->inner, all->width);
    struct buffer memory;
    struct error error;
    bool ok = buffer_open(
        &memory, BLOCK_BYTES + WINDOWS_FIXED_BYTES + all->width * windows_column_bytes(all->window),
        &error);
    for (uint64_t n; ok && !all->has_failed && (n = all->next++) < all->end;) {
        const uint64_t column = n % across * all->width,
                       element = n / across * all->length * all->inner + column;
        ok = run_strip(
            &(struct column_strip){all, all->offset + element * dtype_size(all->encoding->type),
                                   MIN(all->width, all->inner - column)},
            memory.data, &error);
    }
    if (!ok && !atomic_exchange(&all->has_failed, true))
        *all->error = error;
    buffer_close(&memory);
    return NULL;
}

static bool run_threads(struct strips *strips, size_t threads, struct error *error)
{
    const int times_locked = formats_let_go();
    strips->error = error;
    run_on_threads(threads, run_strips, strips);
    formats_take_back(times_locked);
    return !strips->has_failed;
}

/* In memory, each rank works on its own copy. A file is left to the first node, since the strips
 * share pages, which two nodes must not both write. */
bool window_pass_run(const struct query *query, const struct context *context,
                     struct scratch *scratch, uint64_t offset, struct error *error)
{
    const struct team *all = context->team,
                      sharers = scratch->is_in_memory ? team_alone() : team_of_node(all);
    const struct box *shape = &query->format.shape;
    const struct window *window = &query->request->stage.call->stage->window;
    const uint64_t column_bytes = windows_column_bytes(window),
                   memory = team_min(all, context->memory);
    if (box_count(shape) == 0)
        return true;
    if (column_bytes + BLOCK_BYTES > memory)
        return FAIL(error, "one such window takes %s; give at least --memory %s",
                    text_size(column_bytes).text, text_size(2 * (column_bytes + BLOCK_BYTES)).text);
    const struct box inside = box_flatten(shape, first_axes(query->window_axis + 1));
    const uint64_t threads =
        MIN(team_min(all, context->mine.threads), memory / (column_bytes + BLOCK_BYTES));
    struct strips strips = {query,
                            window,
                            &query->format.variable->encoding,
                            scratch->descriptor,
                            offset,
                            shape->size[query->window_axis],
                            .inner = box_count(&inside)};
    const uint64_t outer = box_count(shape) / strips.length / strips.inner;
    uint64_t first;
    strips.width = MIN(MIN(MOST_COLUMNS, (memory / threads - BLOCK_BYTES) / column_bytes),
                       divide_up(strips.inner, divide_up(threads * sharers.ranks, outer)));
    strips.end =
        team_share(&sharers, outer * divide_up(strips.inner, strips.width), &first) + first;
    strips.next = first;
    const bool works = scratch->is_in_memory || all->node_index == 0;
    return team_agree(all, !works || run_threads(&strips, threads, error), error) &&
           (scratch->is_in_memory || scratch_share(scratch, all, error));
}
