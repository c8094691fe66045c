/* libdeflate alone: inflate FILE THREADS CHUNK_BYTES. Standard input has the offset and size of
 * each chunk. They are read into memory first, and the seconds to decode them all are printed. */
#include "src/core/memory.h"
#include "src/core/timing.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static struct buffer *chunks;
static size_t count, chunk_bytes;
static atomic_size_t next;

static void *decode(void *unused)
{
    struct libdeflate_decompressor *inflater = must_have(libdeflate_alloc_decompressor());
    struct buffer out;
    struct error error;
    if (!buffer_open(&out, chunk_bytes, &error))
        abort();
    for (size_t i; (i = next++) < count;)
        if (libdeflate_zlib_decompress(inflater, chunks[i].data, chunks[i].bytes, out.data,
                                       chunk_bytes, NULL) != LIBDEFLATE_SUCCESS)
            abort();
    return unused;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return STATUS_USAGE;
    int file = open(argv[1], O_RDONLY), threads = (int)strtol(argv[2], NULL, 10);
    chunk_bytes = strtoull(argv[3], NULL, 10);
    for (size_t offset, bytes; scanf("%zu %zu", &offset, &bytes) == 2; count++) {
        chunks = array_with_room(chunks, count, sizeof *chunks);
        chunks[count] = (struct buffer){allocate(bytes, 1), bytes};
        if (pread(file, chunks[count].data, bytes, (off_t)offset) != (ssize_t)bytes)
            abort();
    }
    pthread_t *thread = allocate(threads, sizeof *thread);
    double start = timing_now();
    for (int i = 0; i < threads; i++)
        if (pthread_create(&thread[i], NULL, decode, NULL) != 0)
            abort();
    for (int i = 0; i < threads; i++)
        pthread_join(thread[i], NULL);
    printf("%f\n", timing_now() - start);
    free(thread);
    return 0;
}
