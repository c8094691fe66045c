/* Sets a device's decoding of zlib streams against libdeflate's: inflater SEED MUTATIONS < STREAMS
 *
 * Each valid stream comes behind two 32-bit numbers: its size, and that of its contents. Those are
 * also compressed by libdeflate, at any level. The mutated streams are made from the small ones.
 * It prints how many streams had which outcome, and fails at the first that the two disagree on. */
#include "src/backend/gpu.h"
#include "src/core/memory.h"
#include "src/core/pattern.h"

#include <endian.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#define ARENA_BYTES (64 * MIB)
#define SMALL_BYTES (12 * KIB)
#define MAX_MUTATED_BYTES (256 * KIB)

enum { MAX_BATCH = 4096, GUARD = 0xa5, GUARD_BYTES = 64 };

struct stream {
    uint8_t *data;
    uint32_t bytes, size;
};

/* What goes to the device and back in one piece. */
struct arena {
    struct chunk_list list[MAX_BATCH];
    struct device_chunk chunk[MAX_BATCH];
    uint8_t bytes[ARENA_BYTES];
};

static const struct backend *backend;
static struct libdeflate_decompressor *inflater;
static struct buffer host, device;
static struct event *event;
static struct error error;
static size_t batched, used;
static uint64_t seed, accepted, rejected, declined;

static void must(bool ok)
{
    if (!ok) {
        fprintf(stderr, "%s\n", error.text);
        exit(1);
    }
}

static uint64_t below(uint64_t limit)
{
    static uint64_t drawn;
    return random_bits(seed, drawn++) % limit;
}

static uint8_t *on_host(const uint8_t *on_device)
{
    return (uint8_t *)host.data + (on_device - (uint8_t *)device.data);
}

static void judge(const struct device_chunk *chunk, enum verdict verdict)
{
    const size_t size = chunk->format.bytes;
    const uint8_t *got = on_host(chunk->decoded), *guard = got + chunk_room(&chunk->format);
    uint8_t *expected = allocate(size, 1);
    bool valid = libdeflate_zlib_decompress(inflater, on_host(chunk->stored), chunk->stored_bytes,
                                            expected, size, NULL) == LIBDEFLATE_SUCCESS;
    for (int i = 0; i < GUARD_BYTES; i++)
        must((guard[i] == GUARD && got[-1 - i] == GUARD) ||
             FAIL(&error, "it wrote outside its room"));
    must(verdict == VERDICT_DECLINED || valid == (verdict == VERDICT_DECODED) ||
         FAIL(&error, "only one of the two accepts a stream of %u bytes: %s", chunk->stored_bytes,
              valid ? "libdeflate" : "the device"));
    must(verdict != VERDICT_DECODED || memcmp(got, expected, size) == 0 ||
         FAIL(&error, "the bytes differ"));
    accepted += verdict == VERDICT_DECODED;
    rejected += !valid;
    declined += valid && verdict == VERDICT_DECLINED;
    free(expected);
}

static void run_batch(void)
{
    const struct arena *arena = host.data;
    const size_t bytes = offsetof(struct arena, bytes) + used;
    must(batched == 0 ||
         (backend->copy(backend, QUEUE_COMPUTE, device.data, host.data, bytes, &error) &&
          backend->decode(backend, device.data, (unsigned)batched, 1, &error) &&
          backend->copy(backend, QUEUE_COMPUTE, host.data, device.data, bytes, &error) &&
          backend->mark(backend, QUEUE_COMPUTE, event, &error) &&
          backend->wait(backend, event, &error)));
    for (size_t i = 0; i < batched; i++)
        judge(&arena->chunk[i], arena->list[i].verdict);
    batched = used = 0;
}

/* The stream goes at any alignment, and the room for its contents between guards. */
static void submit(struct stream stream)
{
    struct arena *arena = host.data, *there = device.data;
    const struct chunk_format format = {.bytes = stream.size, .item_bytes = 1};
    const size_t lead = below(4), decoded = roundup(lead + stream.bytes, 16) + GUARD_BYTES;
    const size_t bytes = decoded + chunk_room(&format) + GUARD_BYTES;
    if (batched == MAX_BATCH || used + bytes > ARENA_BYTES)
        run_batch();
    memset(arena->bytes + used, GUARD, bytes);
    memcpy(arena->bytes + used + lead, stream.data, stream.bytes);
    arena->chunk[batched] = (struct device_chunk){
        there->bytes + used + lead, there->bytes + used + decoded, stream.bytes, format};
    arena->list[batched] = (struct chunk_list){&there->chunk[batched], 1, VERDICT_DECODED};
    batched++;
    used += bytes;
}

static void submit_recompressed(struct stream stream)
{
    const size_t room = libdeflate_zlib_compress_bound(NULL, stream.size);
    uint8_t *contents = allocate(stream.size, 1), *data = allocate(room, 1);
    must(libdeflate_zlib_decompress(inflater, stream.data, stream.bytes, contents, stream.size,
                                    NULL) == LIBDEFLATE_SUCCESS ||
         FAIL(&error, "a stream of %u bytes is not valid", stream.bytes));
    struct libdeflate_compressor *deflater = must_have(libdeflate_alloc_compressor((int)below(13)));
    stream.bytes = (uint32_t)libdeflate_zlib_compress(deflater, contents, stream.size, data, room);
    stream.data = data;
    submit(stream);
    libdeflate_free_compressor(deflater);
    free(data);
    free(contents);
}

/* A changed stream seldom keeps its checksum, and would be rejected whatever it decoded to. So
 * where the deflate data is still sound, this makes the checksum and the size fit it. */
static void mend(struct stream *stream)
{
    static uint8_t contents[MAX_MUTATED_BYTES];
    size_t taken, size;
    if (stream->bytes < 6 ||
        libdeflate_deflate_decompress_ex(inflater, stream->data + 2, stream->bytes - 6, contents,
                                         sizeof contents, &taken, &size) != LIBDEFLATE_SUCCESS)
        return;
    const uint32_t checksum = htobe32(libdeflate_adler32(1, contents, size));
    memcpy(stream->data + 2 + taken, &checksum, sizeof checksum);
    stream->size = (uint32_t)size;
}

/* Half of the changes fall among the headers at the start. */
static void submit_mutated(struct stream stream)
{
    uint8_t data[SMALL_BYTES];
    stream.data = memcpy(data, stream.data, stream.bytes);
    for (uint64_t changes = 1 + below(3); changes > 0 && stream.bytes > 0; changes--) {
        const uint64_t at = below(below(2) ? stream.bytes : MIN(stream.bytes, 80)),
                       kind = below(16);
        if (kind == 0)
            stream.bytes = (uint32_t)at;
        else if (kind == 1)
            memmove(data + at, data + at + 1, --stream.bytes - at);
        else if (kind == 2)
            stream.size = (uint32_t)below(2 * stream.size + 2);
        else if (kind == 3)
            memset(data + at, below(2) ? 0 : 0xff, below(stream.bytes - at));
        else
            data[at] ^= kind < 7 ? below(256) : 1u << below(8);
    }
    if (below(4) > 0)
        mend(&stream);
    submit(stream);
}

int main(int argc, char **argv)
{
    struct gpu gpus[MAX_GPUS];
    struct stream *small = NULL;
    size_t small_count = 0;
    int gpu_count;
    must((argc == 3 || FAIL(&error, "usage: inflater SEED MUTATIONS")) &&
         gpu_list(gpus, &gpu_count, &error) && gpu_start(0, &backend, &error) &&
         buffer_open(&host, sizeof(struct arena), &error) && backend->pin(backend, &host, &error) &&
         backend->open_memory(backend, &device, host.bytes, &error) &&
         backend->open_event(backend, false, &event, &error));
    inflater = must_have(libdeflate_alloc_decompressor());
    seed = strtoull(argv[1], NULL, 10);
    for (uint32_t sizes[2]; fread(sizes, sizeof sizes, 1, stdin) == 1;) {
        const struct stream stream = {allocate(sizes[0], 1), sizes[0], sizes[1]};
        must(fread(stream.data, stream.bytes, 1, stdin) == 1 ||
             FAIL(&error, "the input ends early"));
        submit(stream);
        submit_recompressed(stream);
        if (stream.bytes <= SMALL_BYTES && stream.size <= 3 * SMALL_BYTES) {
            small = array_with_room(small, small_count, sizeof *small);
            small[small_count++] = stream;
        } else {
            free(stream.data);
        }
    }
    for (uint64_t i = strtoull(argv[2], NULL, 10); i > 0 && small_count > 0; i--)
        submit_mutated(small[below(small_count)]);
    run_batch();
    printf("{\"accepted\": %lu, \"rejected\": %lu, \"declined\": %lu}\n", accepted, rejected,
           declined);
    for (size_t i = 0; i < small_count; i++)
        free(small[i].data);
    free(small);
    return 0;
}
