/* The choice of GPUs, on nodes that are described rather than present. */
#include "src/cluster/assign.h"
#include "src/core/memory.h"
#include "src/core/pattern.h"
#include "tests/unit/tap.h"

#include <stdlib.h>
#include <sys/param.h>

enum { MOST = 16 };

/* A letter is a GPU: a to d are on NUMA node 0, and e to h on node 1. Digits are MIG instances of
 * one card. A view is the rank's NUMA node ('?' for none), a colon, and its GPUs in the order of
 * their numbers; '!' marks one that the user named. */
static const struct {
    const char *name, *views[MOST], *expected;
    int idle;
} cases[] = {
    {"8 GPUs on 2 sockets, ranks in blocks",
     {"0:abcdefgh", "0:abcdefgh", "0:abcdefgh", "0:abcdefgh", "1:abcdefgh", "1:abcdefgh",
      "1:abcdefgh", "1:abcdefgh"},
     "abcdefgh",
     0},
    {"8 GPUs on 2 sockets, ranks in turns",
     {"0:abcdefgh", "1:abcdefgh", "0:abcdefgh", "1:abcdefgh", "0:abcdefgh", "1:abcdefgh",
      "0:abcdefgh", "1:abcdefgh"},
     "aebfcgdh",
     0},
    {"fewer ranks than GPUs stay near", {"1:abcdefgh", "0:abcdefgh"}, "ea", 6},
    {"an idle far GPU beats a shared near one", {"0:ae", "0:ae"}, "ae", 0},
    {"one visible GPU per rank, each called 0", {"?:c", "?:a", "?:h", "?:b"}, "cahb", 0},
    {"overlapping sets", {"?:ab", "?:bc", "?:a"}, "bca", 0},
    {"the same GPUs in different orders", {"?:ab", "?:ba"}, "ab", 0},
    {"more ranks than GPUs", {"?:ab", "?:ab", "?:ab", "?:ab", "?:ab"}, "ababa", 0},
    {"an uneven node with three GPUs", {"?:abc", "?:abc"}, "ab", 1},
    {"an uneven node with one GPU", {"?:a", "?:a"}, "aa", 0},
    {"a rank without a GPU", {"?:", "?:a"}, "-a", 0},
    {"ranks that all see the first MIG instance", {"0:1", "0:1", "0:1"}, "111", 0},
    {"one MIG instance per rank", {"0:2", "0:1"}, "21", 0},
    {"others avoid a GPU that --device names", {"?:ab", "?:!ab"}, "ba", 0},
    {"ranks forced onto one GPU leave one idle", {"?:a!b", "?:a!b"}, "bb", 1},
};

static void read_view(const char *text, struct gpu_view *view)
{
    *view = (struct gpu_view){*text == '?' ? NO_NUMA_NODE : *text - '0', NO_DEVICE, 0, {{"", 0}}};
    for (text += 2; *text; text++) {
        if (*text == '!') {
            view->forced = view->count;
        } else {
            view->gpu[view->count].uuid[0] = *text;
            view->gpu[view->count++].numa_node = *text >= 'e';
        }
    }
}

static char taken(const struct gpu_view *view, int device)
{
    return (char)(device == NO_DEVICE ? '-' : view->gpu[device].uuid[0]);
}

/* Uneven loads cost far more than ranks on a far GPU. */
static int cost_of(const struct gpu_view *views, int ranks, const int *device)
{
    int cost = 0;
    for (int rank = 0; rank < ranks; rank++) {
        cost += views[rank].gpu[device[rank]].numa_node != views[rank].numa_node;
        for (int other = 0; other < ranks; other++)
            cost +=
                100 * (taken(&views[rank], device[rank]) == taken(&views[other], device[other]));
    }
    return cost;
}

static int least_cost(const struct gpu_view *views, int ranks, int *device, int rank)
{
    int least = rank == ranks ? cost_of(views, ranks, device) : INT32_MAX;
    for (int d = 0; rank < ranks && d < views[rank].count; d++) {
        device[rank] = d;
        int cost = least_cost(views, ranks, device, rank + 1);
        least = MIN(least, cost);
    }
    return least;
}

static bool is_best_on_random_node(struct gpu_view *views, uint64_t seed)
{
    int ranks = 1 + (int)(seed % 6), device[MOST];
    for (int rank = 0; rank < ranks; rank++) {
        uint64_t bits = random_bits(seed, rank), visible = 1 + bits % 31;
        char text[16] = {bits >> 63 ? '1' : '0', ':'}, *end = text + 2;
        for (int gpu = 0; gpu < 5; gpu++)
            if (visible >> gpu & 1)
                *end++ = (char)('c' + gpu);
        read_view(text, &views[rank]);
    }
    assign_gpus(views, ranks, device);
    int cost = cost_of(views, ranks, device);
    return cost == least_cost(views, ranks, device, 0);
}

int main(void)
{
    struct gpu_view *views = allocate(MOST, sizeof *views);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int ranks = (int)strlen(cases[i].expected), device[MOST];
        char chosen[MOST + 1] = "";
        for (int rank = 0; rank < ranks; rank++)
            read_view(cases[i].views[rank], &views[rank]);
        assign_gpus(views, ranks, device);
        for (int rank = 0; rank < ranks; rank++)
            chosen[rank] = taken(&views[rank], device[rank]);
        tap_check(strcmp(chosen, cases[i].expected) == 0 &&
                      assign_idle(views, ranks, device) == cases[i].idle,
                  cases[i].name);
    }
    bool best = true;
    for (uint64_t seed = 0; seed < 2000; seed++)
        best &= is_best_on_random_node(views, seed);
    tap_check(best, "on random nodes, trying every choice finds none better");
    free(views);
    return tap_finish();
}
