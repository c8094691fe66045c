/* A device in host memory, so that a machine without a GPU runs the staging and the queues. It is
 * linked in with the linker's --wrap, and stands in for the GPUs while CUDIST_MOCK_DEVICE is set to
 * its memory in MiB.
 *
 * It is as awkward as a device may be. Nothing in a queue happens until the host waits for it, so a
 * missing wait gives wrong results every time. New memory holds rubbish. It aborts on a kernel that
 * is given host memory, and on a copy to or from memory that is not pinned. */
#include "kernels/common/finishing.h"
#include "kernels/common/slide.h"
#include "kernels/decode/decode.h"
#include "kernels/encode/encode.h"
#include "src/backend/cpu/kernels.h"
#include "src/backend/encoding.h"
#include "src/backend/gpu.h"
#include "src/core/memory.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

struct event {
    enum queue queue;
    uint64_t place; /* the number of entries that the queue must have run */
};

struct entry {
    enum {
        COPY,
        ZERO,
        LAUNCH,
        BASELINE,
        FOLLOW,
        DECODE,
        PLACE,
        ENCODE,
        STRIDED,
        SLIDE,
        FINISH
    } kind;
    void *to;
    const void *from;
    size_t bytes;
    struct kernel_args args;
    struct program_args program;
    struct task task;
    struct axes axes;
    struct map_args map;
    enum dtype type;
    struct event awaited;
    struct placement placement;
    struct encoding_batch batch;
    struct strided_copy strided;
    struct slide slide;
    struct finishing finishing;
    struct entry *next;
};

struct region {
    struct buffer memory;
    bool on_device; /* or else pinned */
    struct region *next;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct region *regions;
static struct {
    struct entry *first, *last;
    uint64_t added, done;
} queues[QUEUE_COUNT];

static void check(const void *data, size_t bytes, bool must_be_on_device)
{
    for (const struct region *region = regions; region; region = region->next) {
        uintptr_t offset = (uintptr_t)data - (uintptr_t)region->memory.data;
        if (offset < region->memory.bytes && bytes <= region->memory.bytes - offset &&
            (region->on_device || !must_be_on_device))
            return;
    }
    fprintf(stderr, "the mock device cannot reach %zu bytes at %p\n", bytes, data);
    abort();
}

static void check_program(const struct program_args *args, const struct task *task, size_t count)
{
    const struct program *program = args->program;
    if (args->native != OP_LOAD) {
        const void *arrays[] = {args->loaded[0].data, args->loaded[1].data,
                                args->stored[STORE_FIRST]};
        for (size_t i = 0; i < COUNT_OF(arrays); i++)
            check(arrays[i], count * dtype_size(task->input[0].type), true);
        return;
    }
    check(program, sizeof *program, true);
    for (const struct instruction *in = program->instruction;
         in < program->instruction + program->instructions; in++) {
        if (in->op == OP_STORE)
            check(args->stored[in->constant],
                  count * dtype_size(program->stored[in->constant].type), true);
        if (in->op == OP_LOAD)
            check(args->loaded[in->a].data,
                  (axis_offset(&args->loaded[in->a].steps, count - 1) + in->constant + 1) *
                      dtype_size(program->loaded[in->a].type),
                  true);
    }
}

static void check_map(const struct map_args *map, const struct kernel_args *args)
{
    if (map->kind != MAP_BLOCKS)
        check(map->table, map->table_items * sizeof(uint64_t), true);
    if (map->table_items > 0)
        check(args->input[INPUT_KEYS], args->count * sizeof(uint64_t), true);
    for (int p = 0; p < PLANE_COUNT; p++)
        if (args->cells.plane[p])
            check(args->cells.plane[p], args->first_cell * sizeof(uint64_t), true);
}

static void run_kernel(struct entry *entry)
{
    struct kernel_args *args = &entry->args;
    const struct task *task = args->task = &entry->task;
    for (int i = 0; i < task->inputs; i++)
        if (i != 1 || !task->has_links)
            check(args->input[i], args->count * dtype_size(task->input[i].type), true);
    if (args->program)
        check_program(args->program = &entry->program, task, args->count);
    if (args->axes)
        args->axes = &entry->axes;
    else if (args->map)
        check_map(args->map = &entry->map, args);
    if (!kernel_adds_to_cells(args) || kernel_searches(args))
        check(args->totals, task_totals(task) * sizeof *args->totals, true);
    if (task->keeps & KEEP_COUNTERS && args->axes) {
        const struct counting own = counting_from(&args->counting, args->first_cell);
        const size_t last = args->axes->cells.count, word = dtype_size(own.word);
        check(own.words, ((size_t)own.tables * own.table_words * own.stride + last) * word, true);
        check(own.bounds, ((own.tables - 1) * own.stride + last) * word, true);
    }
    const struct cells cells = cells_from(&args->cells, args->first_cell);
    for (int p = 0; args->axes && p < PLANE_COUNT; p++)
        if (cells.plane[p])
            check(cells.plane[p], args->axes->cells.count * sizeof(uint64_t), true);
    cpu_kernels()->run(args);
}

/* The GPU's own code, with the threads in an order that changes. It works on copies with no more
 * room than it is promised, so that AddressSanitizer sees it leave them. */
static enum verdict decode_copy(const struct device_chunk *chunk)
{
    const size_t lead = (uintptr_t)chunk->stored % 4, room = chunk_room(&chunk->format);
    const size_t stored_bytes = (lead + chunk->stored_bytes + 3) / 4 * 4;
    check(chunk->stored - lead, stored_bytes, true);
    check(chunk->decoded, room, true);
    struct inflate_memory *memory = memset(allocate(1, sizeof *memory), 0x5a, sizeof *memory);
    uint8_t *stored = memcpy(allocate(stored_bytes, 1), chunk->stored - lead, stored_bytes);
    const struct device_chunk copy = {stored + lead,
                                      memcpy(allocate(room, 1), chunk->decoded, room),
                                      chunk->stored_bytes, chunk->format};
    thread_order += 85;
    const enum verdict verdict = decode_chunk(memory, &copy);
    memcpy(chunk->decoded, copy.decoded, room);
    free(copy.decoded);
    free(stored);
    free(memory);
    return verdict;
}

static void run_decode(struct chunk_list *lists, size_t count, size_t most)
{
    check(lists, count * sizeof *lists, true);
    for (struct chunk_list *list = lists; list < lists + count; list++) {
        check(list->chunk, list->count * sizeof *list->chunk, true);
        for (uint32_t i = 0; i < list->count && i < most; i++) {
            const enum verdict verdict = decode_copy(&list->chunk[i]);
            list->verdict = verdict > list->verdict ? verdict : list->verdict;
        }
    }
}

static void run_place(const struct placement *box, char *out)
{
    const size_t item = box->format.item_bytes;
    check(out, box->count * item, true);
    for (uint32_t i = 0; i < box->count;) {
        struct element_source source = placement_source(box, i);
        check(source.chunk, chunk_room(&box->format), true);
        for (; source.run > 0; source.run--, source.index += box->axis[0].step, i++) {
            const uint64_t bits = chunk_element(item, &box->format, source);
            memcpy(out + i * item, &bits, item);
        }
    }
}

/* From the last element to the first, since a device keeps no order. */
static void run_strided(const struct strided_copy *copy)
{
    const int64_t item = copy->item_bytes;
    for (uint32_t i = copy->count; i-- > 0;) {
        const struct copied_run run = strided_copy_run(copy, i);
        const char *from = (const char *)copy->from + run.from * item;
        char *to = (char *)copy->to + run.to * item;
        if (i == 0 || run.length == 1) {
            check(from, item, true);
            check(to, item, true);
        }
        memcpy(to, from, item);
    }
}

static void run_slide(const struct slide *slide)
{
    const struct windows *windows = &slide->windows;
    check(slide->data, windows->columns * slide->rows * dtype_size(windows->type), true);
    check(windows->rest, window_adds(&windows->window) * windows->columns * sizeof *windows->rest,
          true);
    for (size_t column = 0; column < windows->columns; column++)
        slide_column(window_adds(&windows->window), slide, column);
}

static void run_finishing(const struct finishing *all)
{
    check(all->finished, all->count * sizeof *all->finished, true);
    check(all->counts, sizeof *all->counts + all->count * sizeof *all->state, true);
    for (size_t cell = 0; cell < all->count; cell++) {
        const struct finishing_counts own = finishing_take(all, cell);
        all->counts->values += own.values;
        all->counts->unfinished += own.unfinished;
    }
}

/* The blocks run from the last to the first, since none may count on another. */
static void run_encode(const struct encoding_batch *batch)
{
    struct encoding_batch copy = *batch;
    size_t elements = 1;
    for (int d = 0; d < batch->axes; d++)
        elements *= batch->axis[d].size;
    check(batch->elements, elements * batch->format.item_bytes, true);
    check(batch->extent, encoding_batch_lay_out(&copy, NULL), true);
    memset(batch->extent, 0, batch->result_bytes);
    for (int step = 0; step < encoding_steps(&batch->format); step++) {
        const size_t bytes = encoding_step_bytes(step);
        void *memory = allocate(bytes, 1);
        for (uint32_t block = batch->count * encoding_segments(&batch->format); block-- > 0;) {
            thread_order += 85;
            encode_segment(step, memset(memory, 0x5a, bytes), batch, block);
        }
        free(memory);
    }
}

static void run_until(struct event event)
{
    while (queues[event.queue].done < event.place) {
        struct entry *entry = queues[event.queue].first;
        if (entry->kind == FOLLOW) {
            run_until(entry->awaited);
        } else if (entry->kind == LAUNCH) {
            run_kernel(entry);
        } else if (entry->kind == BASELINE) {
            backend_cpu.launch_baseline(&backend_cpu, entry->type, entry->args.input[0],
                                        entry->args.input[1], entry->args.count, entry->to, NULL);
        } else if (entry->kind == DECODE) {
            run_decode(entry->to, entry->args.count, entry->bytes);
        } else if (entry->kind == PLACE) {
            run_place(&entry->placement, entry->to);
        } else if (entry->kind == ENCODE) {
            run_encode(&entry->batch);
        } else if (entry->kind == STRIDED) {
            run_strided(&entry->strided);
        } else if (entry->kind == SLIDE) {
            run_slide(&entry->slide);
        } else if (entry->kind == FINISH) {
            run_finishing(&entry->finishing);
        } else if (entry->kind == ZERO) {
            check(entry->to, entry->bytes, true);
            memset(entry->to, 0, entry->bytes);
        } else {
            check(entry->to, entry->bytes, false);
            check(entry->from, entry->bytes, false);
            memcpy(entry->to, entry->from, entry->bytes);
        }
        queues[event.queue].first = entry->next;
        queues[event.queue].done++;
        free(entry);
    }
}

static bool add(enum queue queue, const struct entry *entry)
{
    struct entry *added = memcpy(allocate(1, sizeof *added), entry, sizeof *added);
    pthread_mutex_lock(&lock);
    *(queues[queue].first ? &queues[queue].last->next : &queues[queue].first) = added;
    queues[queue].last = added;
    queues[queue].added++;
    pthread_mutex_unlock(&lock);
    return true;
}

static bool add_region(const struct buffer *memory, bool on_device)
{
    struct region *region = allocate(1, sizeof *region);
    pthread_mutex_lock(&lock);
    *region = (struct region){*memory, on_device, regions};
    regions = region;
    pthread_mutex_unlock(&lock);
    return true;
}

/* As with CUDA, this waits for all the queues. */
static void remove_region(const struct buffer *memory)
{
    pthread_mutex_lock(&lock);
    for (enum queue queue = 0; queue < QUEUE_COUNT; queue++)
        run_until((struct event){queue, queues[queue].added});
    struct region **link = &regions;
    while ((*link)->memory.data != memory->data)
        link = &(*link)->next;
    struct region *region = *link;
    *link = region->next;
    pthread_mutex_unlock(&lock);
    free(region);
}

static atomic_size_t allocated;

static size_t memory_bytes(void)
{
    const char *mib = getenv("CUDIST_MOCK_DEVICE");
    return mib ? strtoull(mib, NULL, 10) * MIB : 0;
}

static bool open_memory(const struct backend *backend, struct buffer *buffer, size_t bytes,
                        struct error *error)
{
    (void)backend;
    *buffer = (struct buffer){0};
    if (atomic_fetch_add(&allocated, bytes) + bytes > memory_bytes()) {
        allocated -= bytes;
        return FAIL(error, "the mock device is full");
    }
    if (!buffer_open(buffer, bytes, error))
        return false;
    return bytes == 0 || (memset(buffer->data, 0x5a, bytes) && add_region(buffer, true));
}

static void close_memory(const struct backend *backend, struct buffer *buffer)
{
    (void)backend;
    if (buffer->data)
        remove_region(buffer);
    allocated -= buffer->bytes;
    buffer_close(buffer);
}

static bool launch(const struct backend *backend, const struct kernel_args *args,
                   struct error *error)
{
    (void)backend;
    struct entry entry = {LAUNCH, .args = *args, .task = *args->task};
    (void)error;
    if (args->program)
        entry.program = *args->program;
    if (args->axes)
        entry.axes = *args->axes;
    if (args->map)
        entry.map = *args->map;
    return add(QUEUE_COMPUTE, &entry);
}

static bool zero(const struct backend *backend, void *data, size_t bytes, struct error *error)
{
    (void)backend, (void)error;
    return add(QUEUE_COMPUTE, &(struct entry){ZERO, .to = data, .bytes = bytes});
}

static bool copy(const struct backend *backend, enum queue queue, void *to, const void *from,
                 size_t bytes, struct error *error)
{
    (void)backend, (void)error;
    return add(queue, &(struct entry){COPY, .to = to, .from = from, .bytes = bytes});
}

static bool move(const struct backend *backend, enum queue queue, const struct moves *moves,
                 struct error *error)
{
    if (moves->count == 0 || moves->count > MAX_MOVES)
        return FAIL(error, "the mock device was given %u moves", moves->count);
    for (uint32_t i = 0; i < moves->count; i++)
        copy(backend, queue, moves->move[i].to, moves->move[i].from, moves->move[i].bytes, error);
    return true;
}

static bool copy_strided(const struct backend *backend, enum queue queue,
                         const struct strided_copy *copy, struct error *error)
{
    (void)backend, (void)error;
    return add(queue, &(struct entry){STRIDED, .strided = *copy});
}

static size_t scratch_bytes(const struct backend *backend, plane_set planes, size_t elements)
{
    (void)backend, (void)planes, (void)elements;
    return 0;
}

static bool pin(const struct backend *backend, const struct buffer *host, struct error *error)
{
    (void)backend, (void)error;
    return add_region(host, false);
}

static void unpin(const struct backend *backend, const struct buffer *host)
{
    (void)backend;
    remove_region(host);
}

static bool open_event(const struct backend *backend, bool timed, struct event **event,
                       struct error *error)
{
    (void)backend, (void)timed, (void)error;
    *event = allocate(1, sizeof **event);
    return true;
}

static void close_event(const struct backend *backend, struct event *event)
{
    (void)backend;
    free(event);
}

static bool mark(const struct backend *backend, enum queue queue, struct event *event,
                 struct error *error)
{
    (void)backend, (void)error;
    pthread_mutex_lock(&lock);
    *event = (struct event){queue, queues[queue].added};
    pthread_mutex_unlock(&lock);
    return true;
}

static bool follow(const struct backend *backend, enum queue queue, struct event *event,
                   struct error *error)
{
    (void)backend, (void)error;
    return add(queue, &(struct entry){FOLLOW, .awaited = *event});
}

static bool wait_for(const struct backend *backend, struct event *event, struct error *error)
{
    (void)backend, (void)error;
    pthread_mutex_lock(&lock);
    run_until(*event);
    pthread_mutex_unlock(&lock);
    return true;
}

/* Few questions find it done, so that queues fill. */
static bool has_passed(const struct backend *backend, struct event *event, bool *passed,
                       struct error *error)
{
    static atomic_uint asked;
    *passed = ++asked % 61 == 0;
    return !*passed || wait_for(backend, event, error);
}

/* It has no clock. */
static bool elapsed(const struct backend *backend, struct event *from, struct event *to,
                    double *seconds, struct error *error)
{
    (void)backend, (void)from;
    pthread_mutex_lock(&lock);
    bool passed = queues[to->queue].done >= to->place;
    pthread_mutex_unlock(&lock);
    *seconds = 1e-6;
    return passed || FAIL(error, "the mock device was asked for the time of an event to come");
}

static bool free_bytes(const struct backend *backend, size_t *bytes, struct error *error)
{
    (void)backend, (void)error;
    *bytes = memory_bytes() - allocated;
    return true;
}

static bool take_over(const struct backend *backend, const void *data, void *stream,
                      struct error *error)
{
    (void)backend, (void)stream, (void)error;
    pthread_mutex_lock(&lock);
    check(data, 0, true);
    pthread_mutex_unlock(&lock);
    return true;
}

static bool decode(const struct backend *backend, struct chunk_list *lists, unsigned count,
                   unsigned most, struct error *error)
{
    (void)backend, (void)error;
    return add(QUEUE_COMPUTE,
               &(struct entry){DECODE, .to = lists, .bytes = most, .args.count = count});
}

static bool place(const struct backend *backend, const struct placement *box, void *out,
                  struct error *error)
{
    (void)backend, (void)error;
    return add(QUEUE_COMPUTE, &(struct entry){PLACE, .to = out, .placement = *box});
}

static bool finish(const struct backend *backend, const struct finishing *finishing,
                   struct error *error)
{
    (void)backend, (void)error;
    return add(QUEUE_COMPUTE, &(struct entry){FINISH, .finishing = *finishing});
}

static bool slide(const struct backend *backend, const struct slide *slide, struct error *error)
{
    (void)backend, (void)error;
    return add(QUEUE_COMPUTE, &(struct entry){SLIDE, .slide = *slide});
}

static bool encode(const struct backend *backend, enum queue queue,
                   const struct encoding_batch *batch, struct error *error)
{
    (void)backend, (void)error;
    return add(queue, &(struct entry){ENCODE, .batch = *batch});
}

static size_t chunks_at_once(const struct backend *backend)
{
    (void)backend;
    return 8;
}

static const char *baseline_name(const struct backend *backend, enum baseline baseline)
{
    (void)backend, (void)baseline;
    return "mock";
}

static bool launch_baseline(const struct backend *backend, enum dtype type, const void *a,
                            const void *b, size_t count, void *result, struct error *error)
{
    (void)backend, (void)error;
    return add(QUEUE_COMPUTE, &(struct entry){BASELINE, .to = result, .type = type,
                                              .args = {.count = count, .input = {a, b}}});
}

static atomic_uint encoders;

/* The sizes are small, so that small cases have several pieces and launches per tile. */
static const struct backend backend_mock = {
    .name = "mock",
    .is_device = true,
    .turn = &(struct spin_lock){0},
    .encoders = &encoders,
    .buffer_bytes = 16 * KIB,
    .cells_buffer_bytes = 16 * KIB,
    .tile_bytes = 256 * KIB,
    .tile_cells = 4096,
    .tile_steps = 1,
    .open_memory = open_memory,
    .close_memory = close_memory,
    .launch = launch,
    .zero = zero,
    .copy = copy,
    .scratch_bytes = scratch_bytes,
    .pin = pin,
    .unpin = unpin,
    .open_event = open_event,
    .close_event = close_event,
    .mark = mark,
    .follow = follow,
    .wait = wait_for,
    .has_passed = has_passed,
    .elapsed = elapsed,
    .free_bytes = free_bytes,
    .move = move,
    .copy_strided = copy_strided,
    .take_over = take_over,
    .decode = decode,
    .place = place,
    .chunks_at_once = chunks_at_once,
    .finish = finish,
    .slide = slide,
    .encode = encode,
    .bench_bytes = MIB,
    .baseline_name = baseline_name,
    .launch_baseline = launch_baseline,
};

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
__typeof__(gpu_list) __real_gpu_list, __wrap_gpu_list;
__typeof__(gpu_start) __real_gpu_start, __wrap_gpu_start;

bool __wrap_gpu_list(struct gpu gpus[MAX_GPUS], int *count, struct error *error)
{
    if (!getenv("CUDIST_MOCK_DEVICE"))
        return __real_gpu_list(gpus, count, error);
    gpus[0] = (struct gpu){.name = "mock", .uuid = "GPU-mock", .memory_bytes = GIB};
    *count = 1;
    return true;
}

bool __wrap_gpu_start(int device, const struct backend **backend, struct error *error)
{
    if (!getenv("CUDIST_MOCK_DEVICE"))
        return __real_gpu_start(device, backend, error);
    *backend = &backend_mock;
    return true;
}
/* NOLINTEND(bugprone-reserved-identifier) */
