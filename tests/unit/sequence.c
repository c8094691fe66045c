/* A sequence gives back what it was given, and regular values take next to no memory. */
#include "src/core/sequence.h"
#include "src/cf/calendar.h"
#include "src/core/memory.h"
#include "src/core/pattern.h"
#include "tests/unit/tap.h"

#include <stdlib.h>

enum { COUNT = 20000 };

static int128 hourly(uint64_t i)
{
    return 730000 * DAY + i * HOUR;
}

static int128 monthly(uint64_t i)
{
    return (int128)(i * 487 / 16) * DAY;
}

static int128 scattered(uint64_t i)
{
    return (int128)(int64_t)random_bits(1, i) * ((int128)1 << i % 56);
}

static int128 with_missing(uint64_t i)
{
    return i % 4096 == 1 ? NO_INSTANT : -hourly(i);
}

static const struct {
    const char *name;
    int128 (*value)(uint64_t i);
    size_t most_bytes;
} cases[] = {
    {"even steps take no bytes of their own", hourly, 512},
    {"months take two bytes each", monthly, 2 * (size_t)COUNT},
    {"values of any size come back", scattered, 16 * (size_t)COUNT},
    {"so do falling times with missing ones", with_missing, 16 * (size_t)COUNT},
};

int main(void)
{
    for (size_t c = 0; c < COUNT_OF(cases); c++) {
        struct sequence sent = {0};
        char *message;
        size_t bytes;
        FILE *stream = must_have(open_memstream(&message, &bytes));
        for (uint64_t i = 0; i < COUNT; i++)
            sequence_add(&sent, cases[c].value(i));
        sequence_write(&sent, stream);
        fclose(stream);
        const char *at = message;
        struct sequence received = sequence_read(&at);
        bool ok = at == message + bytes && sequence_bytes(&sent) <= cases[c].most_bytes;
        for (uint64_t i = 0; i < COUNT; i++)
            ok &= sequence_at(&sent, i) == cases[c].value(i) &&
                  sequence_at(&received, i) == cases[c].value(i);
        tap_check(ok, cases[c].name);
        sequence_free(&sent);
        sequence_free(&received);
        free(message);
    }
    return tap_finish();
}
