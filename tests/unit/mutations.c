/* A quick, seeded run of the fuzz target. Given a folder, it also writes its seeds there for
 * libFuzzer. */
#include "src/core/memory.h"
#include "src/core/pattern.h"
#include "tests/programs/parsers.h"
#include "tests/unit/tap.h"

#include <libdeflate.h>
#include <limits.h>

enum { ROOM = 1024, MUTANTS = 5000 };

static const struct {
    const char *name, *text;
} seeds[] = {
    {"sizes", "v0.5GiB"},
    {"shapes", "v4096x18446744073x1"},
    {"slices", "v[1:-1:2, ...,x=-9223372036854775807:]"},
    {"expressions",
     "ewhere(0 < a[1:, None] <= 1e3 and not ~ab & 7, -a ** 2 // 3, clip(int8(a), 2 ** 70, 1.5))"},
    {"quantiles", "v00.0725e+1"},
    {"edges", "chist a --edges -inf,0,1e3 --where b"},
    {"ranges", "chist a --range -1:1e300 --bins 77"},
    {"rank counts", "v8,1,2,2147483647"},
    {"operands", "o.:/a b:/c"},
    {"command lines", "cscale --ranks 1,2 --weak -- add a b -fo c --chunks 2x2 --compress gzip:1"},
    {"records",
     "r{\"schema\":1,\"command\":\"sum\",\"ranks\":1,\"inputs\":[{\"file\":\"a\"}],\"bytes\":8,"
     "\"result\":{\"sum\":123456789012345678901},\"seconds\":{\"work\":2,\"read\":{\"mean\":1}}}\n"
     "[{\"schema\":1,\"command\":\"scale\",\"study\":{\"command\":\"sum\"},\"inputs\":[{\"file\":"
     "\"a\"}],"
     "\"points\":[{\"ranks\":2,\"samples\":[1,1e1],\"phases\":{\"read\":1}}]}]"},
    {"checksummed chunks", "k\x0c\x01sixteen elements"},
};

/* Changes, removes or repeats bytes, but keeps the first. */
static size_t mutate(uint8_t *data, size_t size, uint64_t bits)
{
    size_t at = 1 + bits % (size - 1), other = 1 + (bits >> 16) % (size - 1);
    int kind = (int)(bits >> 62);
    if (kind == 0 && size > 2) {
        memmove(data + at, data + at + 1, --size - at);
    } else if (kind == 1 && size + other < ROOM) {
        memmove(data + at + other, data + at, size - at);
        memset(data + at, data[at], other);
        size += other;
    } else {
        data[at] = kind == 2 ? data[other] : (uint8_t)(bits >> 32);
    }
    return size;
}

static void try_seed(const char *name, const void *seed, size_t bytes, const char *folder)
{
    int accepted = 0;
    for (uint64_t mutant = 0; mutant < MUTANTS; mutant++) {
        uint8_t data[ROOM];
        size_t size = bytes;
        memcpy(data, seed, bytes);
        for (uint64_t change = 0; change <= mutant % 4; change++)
            size = mutate(data, size, random_bits(mutant, change));
        accepted += parsers_accept(data, size);
    }
    char text[PATH_MAX];
    snprintf(text, sizeof text, "mutated %s are parsed or refused", name);
    tap_check(parsers_accept(seed, bytes) && accepted > 0, text);
    snprintf(text, sizeof text, "%s/%s", folder ? folder : "", name);
    FILE *file = folder ? fopen(text, "w") : NULL;
    if (file) {
        fwrite(seed, 1, bytes, file);
        fclose(file);
    }
}

int main(int argc, char **argv)
{
    const char *folder = argc > 1 ? argv[1] : NULL;
    for (size_t i = 0; i < COUNT_OF(seeds); i++)
        try_seed(seeds[i].name, seeds[i].text, strlen(seeds[i].text), folder);

    /* Elements of 4 bytes, shuffled and then compressed. */
    uint8_t chunk[ROOM] = {'k', 2 | 1 << 2 | 2 << 4, 0}, elements[64] = {1, 2, 3};
    struct libdeflate_compressor *compressor = must_have(libdeflate_alloc_compressor(6));
    size_t bytes =
        libdeflate_zlib_compress(compressor, elements, sizeof elements, chunk + 3, ROOM - 3);
    libdeflate_free_compressor(compressor);
    try_seed("compressed chunks", chunk, 3 + bytes, folder);

    /* A dimension t of 2 records, and a variable v of shorts along it, with one attribute. */
    static const uint32_t words[] = {0x43444601, 2, 10, 1,         1, 't' << 24, 0,  0, 0,
                                     11,         1, 1,  'v' << 24, 1, 0,         12, 1, 1,
                                     'a' << 24,  2, 1,  'x' << 24, 3, 4,         100};
    uint8_t header[1 + sizeof words] = {'n'};
    for (size_t i = 0; i < sizeof words; i++)
        header[1 + i] = (uint8_t)(words[i / 4] >> (24 - 8 * (i % 4)));
    try_seed("netCDF-3 headers", header, sizeof header, folder);
    return tap_finish();
}
