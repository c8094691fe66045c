/* Which GPU each rank of a node takes. A pure function, so that it is tested without GPUs. */
#pragma once

/* MAX_GPUS is per rank. */
enum { MAX_GPUS = 64, UUID_TEXT = 48, NO_DEVICE = -1, NO_NUMA_NODE = -1 };

/* What one rank sees. Ranks number their GPUs in their own ways, so only the UUID tells whether
 * two are the same. */
struct gpu_view {
    int numa_node; /* the rank's, if its cores lie on one */
    int forced;    /* the device that the user named, or NO_DEVICE */
    int count;
    struct {
        char uuid[UUID_TEXT];
        int numa_node;
    } gpu[MAX_GPUS];
};

/* Sets each rank's device number, or NO_DEVICE if it sees none. The ranks are spread as evenly as
 * their views allow; among such spreads, the most ranks get a GPU on their own NUMA node. */
void assign_gpus(const struct gpu_view *views, int ranks, int *device);

/* How many of the ranks took the same GPU as `rank`, itself included. */
int assign_sharers(const struct gpu_view *views, int ranks, const int *device, int rank);

/* How many of the GPUs that any rank sees were taken by none. */
int assign_idle(const struct gpu_view *views, int ranks, const int *device);
