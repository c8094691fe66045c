/* A context is all that a rank has to work with: its team, its cores, its GPU with the back end
 * that runs there, and its memory budgets. Jobs run in one, one after another. */
#pragma once

#include "src/backend/gpu.h"
#include "src/cluster/cores.h"
#include "src/core/budget.h"

enum backend_choice { BACKEND_AUTO, BACKEND_CUDA, BACKEND_CPU };

/* Where chunks are decoded or encoded. Only if decoding is left to cudist do the cores also compute
 * beside a device. */
enum where { WHERE_AUTO, WHERE_GPU, WHERE_CPU };

struct settings {
    enum backend_choice backend;
    int device;  /* or NO_DEVICE, for the automatic choice */
    int threads; /* or 0, for the rank's share of its cores */
    uint64_t memory;
    enum where decode, encode;
    uint64_t device_memory; /* or 0, for a share of what is free */
};

/* Plain data, so that it can be gathered. */
struct binding {
    char host[256];
    int node_index, local_rank;
    struct cores cores;
    int threads;
    int device; /* NO_DEVICE on the CPU */
    struct gpu gpu;
    int sharers;      /* the ranks on this GPU */
    int idle_gpus;    /* on this node */
    char no_gpu[256]; /* why there is none */
};

struct progress {
    uint64_t done, total; /* bytes, over all ranks */
    double seconds;
    bool over;
};

struct context {
    const struct team *team;
    struct binding mine;
    struct binding *all; /* by rank */
    const struct backend *backend;
    bool borrows_backend; /* from the context that it is a part of */
    uint64_t memory;
    enum where decode, encode;
    uint64_t device_memory; /* the least budget of any rank on a device, or UINT64_MAX */
    struct withheld withheld;

    /* If set, called often on rank 0's main thread during a job, and once when it is over. */
    void (*show_progress)(const struct context *context, const struct progress *progress);
    void *watcher;            /* for that function */
    const volatile int *stop; /* or null; once this is set, a job fails */
};

/* Collective. Chooses each rank's GPU without starting it. Close it after a failure too. */
bool context_survey(struct context *context, const struct team *team,
                    const struct settings *settings, struct error *error);

/* Collective. Starts the back end on the surveyed device. */
bool context_start(struct context *context, struct error *error);

/* Collective, and part of that. Makes `device_memory` a share of what is free, if it is 0. */
bool context_set_device_budget(struct context *context, struct error *error);

/* Collective over `team`, a selection of the context's ranks, which keep their threads and GPUs. */
struct context context_for(const struct context *context, const struct team *team);

void context_close(struct context *context);

/* "cuda", "cpu" or "mixed" */
const char *context_backend_name(const struct context *context);

/* True if two ranks are on one GPU, or if threads outnumber the cores that they may run on. */
bool context_shares_gpus(const struct context *context);
bool context_shares_cores(const struct context *context);

/* The ranks before `rank` that are on the same GPU. */
int context_turn(const struct context *context, int rank);
