/* Inflate alone, by libdeflate or by the GPU's kernel: inflate FILE THREADS|gpu CHUNK_BYTES
 *
 * Standard input has the offset and size of each chunk. They are put in memory first, and the
 * seconds to decode them all are printed. Both ways check each chunk's Adler-32. */
#include "src/backend/gpu.h"
#include "src/backend/uploader.h"
#include "src/core/memory.h"
#include "src/core/timing.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

static struct buffer *chunks;
static size_t count, chunk_bytes;
static atomic_size_t next;
static struct error error;

static void must(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", *error.text ? error.text : "a chunk cannot be read or decoded");
        exit(1);
    }
}

static void *decode(void *unused)
{
    struct libdeflate_decompressor *inflater = must_have(libdeflate_alloc_decompressor());
    struct buffer out;
    must(buffer_open(&out, chunk_bytes, &error));
    for (size_t i; (i = next++) < count;)
        must(libdeflate_zlib_decompress(inflater, chunks[i].data, chunks[i].bytes, out.data,
                                        chunk_bytes, NULL) == LIBDEFLATE_SUCCESS);
    return unused;
}

static double seconds_on_cores(int threads)
{
    pthread_t *thread = allocate(threads, sizeof *thread);
    const double start = timing_now();
    for (int i = 0; i < threads; i++)
        must(pthread_create(&thread[i], NULL, decode, NULL) == 0);
    for (int i = 0; i < threads; i++)
        pthread_join(thread[i], NULL);
    free(thread);
    return timing_now() - start;
}

/* The device's memory gets a list of all the chunks, their descriptions, and then each chunk after
 * the room for its contents. */
static void put_chunks(const struct backend *backend, struct buffer *device)
{
    const struct chunk_format format = {.bytes = (uint32_t)chunk_bytes, .item_bytes = 1};
    struct device_chunk *described = allocate(count, sizeof *described);
    struct upload *uploads = allocate(count + 2, sizeof *uploads);
    const size_t front = roundup(sizeof(struct chunk_list) + count * sizeof *described, 16);
    size_t bytes = front;
    for (size_t i = 0; i < count; i++)
        bytes += chunk_room(&format) + roundup(chunks[i].bytes, 16);
    must(backend->open_memory(backend, device, bytes, &error));
    uint8_t *at = (uint8_t *)device->data + front;
    for (size_t i = 0; i < count; i++) {
        uint8_t *stored = at + chunk_room(&format);
        described[i] = (struct device_chunk){stored, at, (uint32_t)chunks[i].bytes, format};
        uploads[i] = (struct upload){stored, chunks[i].data, chunks[i].bytes};
        at = stored + roundup(chunks[i].bytes, 16);
    }
    struct chunk_list *there = device->data;
    const struct chunk_list list = {(struct device_chunk *)(there + 1), (uint32_t)count,
                                    VERDICT_DECODED};
    uploads[count] = (struct upload){there, &list, sizeof list};
    uploads[count + 1] = (struct upload){there + 1, described, count * sizeof *described};
    must(upload_now(backend, uploads, (int)count + 2, &error));
    free(uploads);
    free(described);
}

/* The median of three launches, after one that loads the kernel. */
static double seconds_on_gpu(void)
{
    const struct backend *backend;
    struct gpu gpus[MAX_GPUS];
    struct buffer device, host;
    struct event *event;
    double seconds[4];
    int gpu_count;
    must(gpu_list(gpus, &gpu_count, &error) && gpu_start(0, &backend, &error) &&
         buffer_open(&host, sizeof(struct chunk_list), &error) &&
         backend->pin(backend, &host, &error) &&
         backend->open_event(backend, false, &event, &error));
    put_chunks(backend, &device);
    for (size_t i = 0; i < COUNT_OF(seconds); i++) {
        const double start = timing_now();
        must(backend->decode(backend, device.data, 1, (unsigned)count, &error) &&
             backend->copy(backend, QUEUE_COMPUTE, host.data, device.data,
                           sizeof(struct chunk_list), &error) &&
             backend->mark(backend, QUEUE_COMPUTE, event, &error) &&
             backend->wait(backend, event, &error) &&
             ((struct chunk_list *)host.data)->verdict == VERDICT_DECODED);
        seconds[i] = timing_now() - start;
    }
    return fmax(fmin(seconds[1], seconds[2]), fmin(fmax(seconds[1], seconds[2]), seconds[3]));
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return STATUS_USAGE;
    const int file = open(argv[1], O_RDONLY);
    chunk_bytes = strtoull(argv[3], NULL, 10);
    for (size_t offset, bytes; scanf("%zu %zu", &offset, &bytes) == 2; count++) {
        chunks = array_with_room(chunks, count, sizeof *chunks);
        chunks[count] = (struct buffer){allocate(bytes, 1), bytes};
        must(pread(file, chunks[count].data, bytes, (off_t)offset) == (ssize_t)bytes);
    }
    printf("%f\n", strcmp(argv[2], "gpu") == 0 ? seconds_on_gpu()
                                               : seconds_on_cores((int)strtol(argv[2], NULL, 10)));
    return 0;
}
