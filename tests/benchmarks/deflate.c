/* The GPU's encoding alone: deflate ITEM_BYTES ROWS COLUMNS < FRAME
 *
 * It encodes as many copies of the frame as a batch holds, with shuffle and both checksums, and
 * prints GB/s and the size of one stored chunk. */
#include "src/backend/encoding.h"
#include "src/backend/gpu.h"
#include "src/backend/uploader.h"
#include "src/core/memory.h"

#include <stdio.h>
#include <stdlib.h>

enum { REPEATS = 7 };

static struct error error;

static void must(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", *error.text ? error.text : "the frame is too short");
        exit(1);
    }
}

static void put_frames(const struct backend *backend, struct encoding_batch *batch)
{
    const size_t bytes = batch->format.bytes;
    struct upload *uploads = allocate(batch->count, sizeof *uploads);
    struct buffer elements;
    char *frame = allocate(bytes, 1);
    must(fread(frame, bytes, 1, stdin) == 1 &&
         backend->open_memory(backend, &elements, batch->count * bytes, &error));
    for (uint32_t i = 0; i < batch->count; i++)
        uploads[i] = (struct upload){(char *)elements.data + i * bytes, frame, bytes};
    must(upload_now(backend, uploads, (int)batch->count, &error));
    batch->elements = elements.data;
    free(frame);
    free(uploads);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return STATUS_USAGE;
    const size_t item = strtoul(argv[1], NULL, 10);
    const struct box chunk = {3,
                              .size = {1, strtoul(argv[2], NULL, 10), strtoul(argv[3], NULL, 10)}};
    struct encoding_batch batch = {.format = {(uint32_t)(item * box_count(&chunk)), (uint8_t)item,
                                              .shuffled = true, .checksum_outside = true},
                                   .rounding.encoding.type = DTYPE_UINT8 + __builtin_ctzl(item)};
    struct box box = chunk;
    box.size[0] = batch.count = encoding_most_chunks(&batch.format);
    encoding_batch_cut(&batch, &box, &chunk);

    const struct backend *backend;
    struct gpu gpus[MAX_GPUS];
    struct buffer device, host;
    struct event *event;
    double seconds[REPEATS + 1];
    int gpu_count;
    must(gpu_list(gpus, &gpu_count, &error) && gpu_start(0, &backend, &error) &&
         buffer_open(&host, sizeof *batch.extent, &error) && backend->pin(backend, &host, &error) &&
         backend->open_event(backend, false, &event, &error) &&
         backend->open_memory(backend, &device, encoding_batch_lay_out(&batch, NULL), &error));
    encoding_batch_lay_out(&batch, device.data);
    put_frames(backend, &batch);
    for (int i = 0; i <= REPEATS; i++) {
        const double start = timing_now();
        must(backend->encode(backend, QUEUE_ENCODE, &batch, &error) &&
             backend->copy(backend, QUEUE_ENCODE, host.data, batch.extent, host.bytes, &error) &&
             backend->mark(backend, QUEUE_ENCODE, event, &error) &&
             backend->wait(backend, event, &error));
        seconds[i] = timing_now() - start;
    }
    printf("%f %u\n",
           1e-9 * batch.count * batch.format.bytes / timing_spread(seconds + 1, REPEATS).median,
           ((struct encoded_extent *)host.data)->bytes);
    return 0;
}
