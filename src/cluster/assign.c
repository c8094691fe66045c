#include "src/cluster/assign.h"

#include "src/core/memory.h"

#include <limits.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The node's distinct GPUs. */
struct node {
    const struct gpu_view *views;
    int ranks, gpus;
    int (*identity)[MAX_GPUS]; /* [rank][device]: which of the GPUs that is */
};

static struct node identify(const struct gpu_view *views, int ranks)
{
    struct node node = {views, ranks, 0, allocate(ranks, sizeof *node.identity)};
    const char **uuids = allocate((size_t)ranks * MAX_GPUS, sizeof *uuids);
    for (int rank = 0; rank < ranks; rank++) {
        for (int device = 0; device < views[rank].count; device++) {
            int gpu = 0;
            uuids[node.gpus] = views[rank].gpu[device].uuid;
            while (strcmp(uuids[gpu], uuids[node.gpus]) != 0)
                gpu++;
            node.identity[rank][device] = gpu;
            node.gpus += gpu == node.gpus;
        }
    }
    free(uuids);
    return node;
}

static bool may_take(const struct gpu_view *view, int device)
{
    return view->forced == NO_DEVICE || view->forced == device;
}

static int remoteness(const struct gpu_view *view, int device)
{
    int near = view->numa_node, there = view->gpu[device].numa_node;
    return near != NO_NUMA_NODE && there != NO_NUMA_NODE && near != there;
}

/* The cheapest known way to give a GPU one more rank: `rank` moves to its `device`. */
struct route {
    int cost, rank, device;
};

static bool offer_moves(const struct node *node, int rank, int cost, struct route *routes)
{
    const struct gpu_view *view = &node->views[rank];
    bool improved = false;
    for (int device = 0; device < view->count; device++) {
        struct route *route = &routes[node->identity[rank][device]];
        if (may_take(view, device) && cost + remoteness(view, device) < route->cost) {
            *route = (struct route){cost + remoteness(view, device), rank, device};
            improved = true;
        }
    }
    return improved;
}

/* One step of a minimum-cost flow: the newcomer takes a GPU, whose rank may move on to another,
 * and so on, ending at the least loaded GPU that such a chain reaches. */
static void place(const struct node *node, int newcomer, int *device, int *load,
                  struct route *routes)
{
    for (int gpu = 0; gpu < node->gpus; gpu++)
        routes[gpu].cost = INT_MAX;
    for (bool improved = offer_moves(node, newcomer, 0, routes); improved;) {
        improved = false;
        for (int rank = 0; rank < newcomer; rank++) {
            int cost = device[rank] == NO_DEVICE ? INT_MAX
                                                 : routes[node->identity[rank][device[rank]]].cost;
            if (cost != INT_MAX)
                improved |= offer_moves(
                    node, rank, cost - remoteness(&node->views[rank], device[rank]), routes);
        }
    }
    int best = NO_DEVICE;
    for (int gpu = 0; gpu < node->gpus; gpu++)
        if (routes[gpu].cost != INT_MAX &&
            (best == NO_DEVICE || load[gpu] < load[best] ||
             (load[gpu] == load[best] && routes[gpu].cost < routes[best].cost)))
            best = gpu;
    device[newcomer] = NO_DEVICE;
    if (best != NO_DEVICE)
        load[best]++;
    while (best != NO_DEVICE) {
        struct route route = routes[best];
        int left = device[route.rank];
        device[route.rank] = route.device;
        best = left == NO_DEVICE ? NO_DEVICE : node->identity[route.rank][left];
    }
}

void assign_gpus(const struct gpu_view *views, int ranks, int *device)
{
    struct node node = identify(views, ranks);
    int *load = allocate(node.gpus, sizeof *load);
    struct route *routes = allocate(node.gpus, sizeof *routes);
    for (int rank = 0; rank < ranks; rank++)
        place(&node, rank, device, load, routes);
    free(routes);
    free(load);
    free(node.identity);
}

int assign_sharers(const struct gpu_view *views, int ranks, const int *device, int rank)
{
    int sharers = 0;
    for (int other = 0; other < ranks && device[rank] != NO_DEVICE; other++)
        sharers += device[other] != NO_DEVICE && strcmp(views[other].gpu[device[other]].uuid,
                                                        views[rank].gpu[device[rank]].uuid) == 0;
    return sharers;
}

int assign_idle(const struct gpu_view *views, int ranks, const int *device)
{
    struct node node = identify(views, ranks);
    bool *taken = allocate(node.gpus, sizeof *taken);
    int idle = node.gpus;
    for (int rank = 0; rank < ranks; rank++) {
        if (device[rank] != NO_DEVICE) {
            idle -= !taken[node.identity[rank][device[rank]]];
            taken[node.identity[rank][device[rank]]] = true;
        }
    }
    free(taken);
    free(node.identity);
    return idle;
}
