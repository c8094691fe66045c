#include "src/study/gzip_trials.h"

#include "src/backend/encoding.h"
#include "src/codec/bytes.h"

#include <libdeflate.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#define CHUNK_BYTES MIB

enum { GZIP_LEVEL = 4, INFLATED_PER_THREAD = 16, DEFLATED_PER_THREAD = 2 };

/* One chunk, of which the device takes `count` copies. */
struct sample {
    size_t bytes, stored_bytes, count;
    char *values, *shuffled, *stored;
    atomic_bool wrong;
    struct encoding_batch batch;
};

/* A random walk with two decimals, as a measured series is, so that the chunk has matches as well
 * as literals. */
static void make_sample(const struct testbed *bed, struct sample *sample)
{
    const size_t bytes = MIN(CHUNK_BYTES, bed->block_bytes / 4) / 16 * 16, room = 2 * bytes;
    float *values = allocate(bytes, 1);
    double level = 280;
    for (size_t i = 0; i < bytes / sizeof *values; i++) {
        level += ((const float *)bed->block[0].data)[i] / 16;
        values[i] = (float)(rint(100 * level) / 100);
    }
    *sample = (struct sample){
        bytes,         0, bed->bytes / bytes, (char *)values, allocate(bytes, 1), allocate(room, 1),
        .wrong = false};
    bytes_shuffle(values, bytes, sizeof *values, sample->shuffled);
    struct libdeflate_compressor *deflater = must_have(libdeflate_alloc_compressor(GZIP_LEVEL));
    sample->stored_bytes =
        libdeflate_zlib_compress(deflater, sample->shuffled, bytes, sample->stored, room);
    libdeflate_free_compressor(deflater);
}

/* The stored chunks go into the first array, and their list into the second. */
static bool put_chunks(struct testbed *bed, struct sample *sample, struct error *error)
{
    struct chunk_list *on_device = bed->array[ARRAY_SECOND].data;
    const struct chunk_list list = {(struct device_chunk *)(on_device + 1), (uint32_t)sample->count,
                                    VERDICT_DECODED};
    struct device_chunk *chunks = allocate(sample->count, sizeof *chunks);
    bool ok = true;
    for (size_t i = 0; ok && i < sample->count; i++) {
        uint8_t *stored = (uint8_t *)bed->array[ARRAY_FIRST].data + i * sample->stored_bytes;
        chunks[i] =
            (struct device_chunk){stored,
                                  (uint8_t *)bed->array[ARRAY_MAPPED].data + i * sample->bytes,
                                  (uint32_t)sample->stored_bytes,
                                  {.bytes = (uint32_t)sample->bytes, .item_bytes = 1}};
        ok = testbed_put(bed, stored, sample->stored, sample->stored_bytes, error);
    }
    ok = ok && testbed_put(bed, on_device, &list, sizeof list, error) &&
         testbed_put(bed, on_device + 1, chunks, sample->count * sizeof *chunks, error);
    free(chunks);
    return ok;
}

static bool decode(struct testbed *bed, const struct sample *sample, struct error *error)
{
    return bed->backend->decode(bed->backend, bed->array[ARRAY_SECOND].data, 1,
                                (unsigned)sample->count, error);
}

/* Every chunk's Adler-32 is in the verdict, and the last is compared as well. */
static bool check_decoded(struct testbed *bed, const struct sample *sample, struct error *error)
{
    struct chunk_list list;
    char *last = allocate(sample->bytes, 1);
    bool ok =
        testbed_get(bed, &list, bed->array[ARRAY_SECOND].data, sizeof list, error) &&
        testbed_get(bed, last,
                    (char *)bed->array[ARRAY_MAPPED].data + (sample->count - 1) * sample->bytes,
                    sample->bytes, error) &&
        ((list.verdict == VERDICT_DECODED && memcmp(last, sample->shuffled, sample->bytes) == 0 &&
          !sample->wrong) ||
         FAIL(error, "bench: inflate gave a wrong result"));
    free(last);
    return ok;
}

static void *inflate_on_core(void *argument)
{
    struct sample *sample = argument;
    struct libdeflate_decompressor *inflater = must_have(libdeflate_alloc_decompressor());
    char *out = allocate(sample->bytes, 1);
    for (int i = 0; i < INFLATED_PER_THREAD; i++)
        if (libdeflate_zlib_decompress(inflater, sample->stored, sample->stored_bytes, out,
                                       sample->bytes, NULL) != LIBDEFLATE_SUCCESS)
            sample->wrong = true;
    free(out);
    libdeflate_free_decompressor(inflater);
    return NULL;
}

/* The elements go into the first array, and the batch into the second, which sets its size. */
static bool put_elements(struct testbed *bed, struct sample *sample, struct error *error)
{
    struct encoding_batch *batch = &sample->batch;
    const struct box chunk = {1, .size = {sample->bytes / sizeof(float)}};
    *batch = (struct encoding_batch){bed->array[ARRAY_FIRST].data, .count = 1,
                                     .rounding.encoding.type = DTYPE_FLOAT32,
                                     .format = {(uint32_t)sample->bytes, sizeof(float),
                                                .shuffled = true, .checksum_outside = true}};
    sample->count = batch->count = (uint32_t)MIN(bed->bytes / encoding_batch_lay_out(batch, NULL),
                                                 encoding_most_chunks(&batch->format));
    encoding_batch_lay_out(batch, bed->array[ARRAY_SECOND].data);
    encoding_batch_cut(batch, &(struct box){1, .size = {sample->count * chunk.size[0]}}, &chunk);
    bool ok = true;
    for (size_t i = 0; ok && i < sample->count; i++)
        ok = testbed_put(bed, (char *)bed->array[ARRAY_FIRST].data + i * sample->bytes,
                         sample->values, sample->bytes, error);
    return ok;
}

static bool encode(struct testbed *bed, const struct sample *sample, struct error *error)
{
    return bed->backend->encode(bed->backend, QUEUE_COMPUTE, &sample->batch, error);
}

/* libdeflate must get the last chunk back. */
static bool check_encoded(struct testbed *bed, const struct sample *sample, struct error *error)
{
    const struct encoding_batch *batch = &sample->batch;
    struct libdeflate_decompressor *inflater = must_have(libdeflate_alloc_decompressor());
    struct encoded_extent last;
    char *back = allocate(sample->bytes, 1);
    bool ok = testbed_get(bed, &last, batch->extent + batch->count - 1, sizeof last, error) &&
              testbed_get(bed, sample->stored, (char *)batch->stored + last.start,
                          MIN(last.bytes, 2 * sample->bytes), error) &&
              ((libdeflate_zlib_decompress(inflater, sample->stored, 2 * sample->bytes, back,
                                           sample->bytes, NULL) == LIBDEFLATE_SUCCESS &&
                memcmp(back, sample->shuffled, sample->bytes) == 0) ||
               FAIL(error, "bench: deflate gave a wrong result"));
    free(back);
    libdeflate_free_decompressor(inflater);
    return ok;
}

static void *deflate_on_core(void *argument)
{
    const struct sample *sample = argument;
    struct libdeflate_compressor *deflater = must_have(libdeflate_alloc_compressor(GZIP_LEVEL));
    char *out = allocate(sample->bytes, 2);
    for (int i = 0; i < DEFLATED_PER_THREAD; i++)
        libdeflate_zlib_compress(deflater, sample->shuffled, sample->bytes, out, 2 * sample->bytes);
    free(out);
    libdeflate_free_compressor(deflater);
    return NULL;
}

static const struct direction {
    bool (*put)(struct testbed *bed, struct sample *sample, struct error *error);
    bool (*launch)(struct testbed *bed, const struct sample *sample, struct error *error);
    bool (*check)(struct testbed *bed, const struct sample *sample, struct error *error);
    void *(*on_core)(void *sample);
    int chunks_per_thread;
} decoding = {put_chunks, decode, check_decoded, inflate_on_core, INFLATED_PER_THREAD},
  encoding = {put_elements, encode, check_encoded, deflate_on_core, DEFLATED_PER_THREAD};

static bool time_device(struct testbed *bed, const struct direction *direction,
                        const struct sample *sample, double *seconds, struct error *error)
{
    const struct backend *backend = bed->backend;
    return backend->mark(backend, QUEUE_COMPUTE, bed->start, error) &&
           direction->launch(bed, sample, error) &&
           backend->mark(backend, QUEUE_COMPUTE, bed->stop, error) &&
           backend->wait(backend, bed->stop, error) &&
           backend->elapsed(backend, bed->start, bed->stop, seconds, error);
}

bool gzip_trial_run(struct testbed *bed, bool encodes, int threads, int repeats,
                    struct timed *kernel, struct timed *baseline, struct error *error)
{
    const struct direction *direction = encodes ? &encoding : &decoding;
    struct sample sample;
    if (!bed->backend->is_device)
        return true;
    make_sample(bed, &sample);
    double *own = allocate(repeats + 1, sizeof *own), *cores = allocate(repeats + 1, sizeof *cores);
    bool ok = direction->put(bed, &sample, error);
    for (int i = 0; ok && sample.count > 0 && i <= repeats; i++)
        ok = time_device(bed, direction, &sample, &own[i], error) &&
             testbed_time_threads(threads, direction->on_core, &sample, 0, &cores[i], error);
    ok = ok && (sample.count == 0 || direction->check(bed, &sample, error));
    *kernel = (struct timed){timing_spread(own + 1, repeats), sample.count * sample.bytes};
    *baseline = (struct timed){
        timing_spread(cores + 1, repeats),
        sample.count > 0 ? (uint64_t)threads * direction->chunks_per_thread * sample.bytes : 0};
    free(own);
    free(cores);
    free(sample.values);
    free(sample.stored);
    free(sample.shuffled);
    return ok;
}
