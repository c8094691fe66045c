#include "src/backend/summing.h"

#include "src/core/box.h"
#include "src/core/parallel.h"

#include <sys/param.h>

/* A device has room for so many launches' totals, and behind those for an array's first elements.
 */
enum { LAUNCHES = 8, TOTALS_BYTES = LAUNCHES * sizeof(struct totals) };

struct summing summing_begin(const struct backend *backend)
{
    return (struct summing){backend, .lock = PTHREAD_MUTEX_INITIALIZER};
}

void summing_close(struct summing *summing)
{
    const struct backend *backend = summing->backend;
    if (summing->device.data)
        backend->close_memory(backend, &summing->device);
    downloader_close(&summing->downloader);
}

static bool prepare(struct summing *summing, struct error *error)
{
    const struct backend *backend = summing->backend;
    return (summing->downloader.backend ||
            downloader_open(&summing->downloader, backend, TOTALS_BYTES, error)) &&
           (summing->device.data ||
            backend->open_memory(backend, &summing->device, PLACE_ALIGNMENT + TOTALS_BYTES, error));
}

static bool launch(const struct backend *backend, enum dtype type, const void *data, size_t count,
                   struct totals *totals, struct error *error)
{
    const struct task task = {1, {{.type = type}}, .keeps = KEEP_SUM};
    return backend->launch(
        backend,
        &(struct kernel_args){.task = &task, .count = count, .input = {data}, .totals = totals},
        error);
}

/* Takes as much as the totals have room for. A kernel's loads must be aligned, so the elements
 * before such a place are copied to one. */
static bool run_round(struct summing *summing, enum dtype type, const char **data, uint64_t *count,
                      struct totals *sum, struct error *error)
{
    const struct backend *backend = summing->backend;
    const size_t item = dtype_size(type);
    char *aligned = summing->device.data;
    struct totals *totals = (struct totals *)(aligned + PLACE_ALIGNMENT);
    int launches = 0;
    bool ok = backend->zero(backend, totals, TOTALS_BYTES, error);
    for (; ok && *count > 0 && launches != LAUNCHES; launches++) {
        const size_t head = -(uintptr_t)*data % PLACE_ALIGNMENT / item,
                     taken = MIN(*count, head > 0 ? head : MAX_LAUNCH_ELEMENTS);
        ok = (head == 0 ||
              backend->copy(backend, QUEUE_COMPUTE, aligned, *data, taken * item, error)) &&
             launch(backend, type, head > 0 ? aligned : *data, taken, &totals[launches], error);
        *data += taken * item;
        *count -= taken;
    }
    struct totals landed[LAUNCHES];
    ok = ok && downloader_fetch(&summing->downloader, QUEUE_COMPUTE, landed, totals,
                                launches * sizeof *totals, error);
    for (int i = 0; ok && i < launches; i++)
        totals_merge(sum, &landed[i]);
    return ok;
}

bool summing_on_device(struct summing *summing, enum dtype type, const void *data, uint64_t count,
                       struct totals *totals, struct error *error)
{
    struct totals sum = {0};
    const char *next = data;
    pthread_mutex_lock(&summing->lock);
    bool ok = prepare(summing, error);
    while (ok && count > 0)
        ok = run_round(summing, type, &next, &count, &sum, error);
    pthread_mutex_unlock(&summing->lock);
    if (ok)
        totals_merge(totals, &sum);
    return ok;
}

enum { PIECE_ELEMENTS = 1 << 20 };

struct host_sum {
    enum dtype type;
    const char *data;
    uint64_t count;
    atomic_uint_fast64_t next;
    struct totals *totals;
    pthread_mutex_t lock;
};

static void *sum_pieces(void *argument)
{
    struct host_sum *sum = argument;
    struct error none;
    for (uint64_t first; (first = atomic_fetch_add(&sum->next, PIECE_ELEMENTS)) < sum->count;) {
        struct totals piece = {0};
        launch(&backend_cpu, sum->type, sum->data + first * dtype_size(sum->type),
               MIN(PIECE_ELEMENTS, sum->count - first), &piece, &none);
        pthread_mutex_lock(&sum->lock);
        totals_merge(sum->totals, &piece);
        pthread_mutex_unlock(&sum->lock);
    }
    return NULL;
}

void summing_on_host(int threads, enum dtype type, const void *data, uint64_t count,
                     struct totals *totals)
{
    struct host_sum sum = {type, data, count, 0, totals, PTHREAD_MUTEX_INITIALIZER};
    run_on_threads(MIN((uint64_t)threads, divide_up(count, PIECE_ELEMENTS)), sum_pieces, &sum);
}
