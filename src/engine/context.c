#include "src/engine/context.h"

#include "src/core/budget.h"
#include "src/core/memory.h"
#include "src/core/simd.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

static bool look_for_gpus(const struct settings *settings, struct gpu *gpus, struct gpu_view *view,
                          struct binding *mine, struct error *error)
{
    view->numa_node = mine->cores.numa_node;
    view->forced = settings->device;
    if (settings->backend == BACKEND_CPU) {
        snprintf(mine->no_gpu, sizeof mine->no_gpu, "--backend cpu");
        return true;
    }
    if (!gpu_list(gpus, &view->count, error)) {
        snprintf(mine->no_gpu, sizeof mine->no_gpu, "%.255s", error->text);
        if (settings->backend == BACKEND_CUDA)
            return FAIL_WITHIN(error, "--backend cuda needs a GPU");
        if (settings->decode == WHERE_GPU || settings->encode == WHERE_GPU)
            return FAIL_WITHIN(error, "--%s gpu needs a GPU",
                               settings->decode == WHERE_GPU ? "decode" : "encode");
        return settings->device == NO_DEVICE || FAIL_WITHIN(error, "--device needs a GPU");
    }
    for (int i = 0; i < view->count; i++) {
        memcpy(view->gpu[i].uuid, gpus[i].uuid, UUID_TEXT);
        view->gpu[i].numa_node = topology_pci_numa_node(gpus[i].pci);
    }
    return settings->device < view->count ||
           FAIL(error, "--device %d: there is no such GPU; the visible ones are 0 to %d",
                settings->device, view->count - 1);
}

static bool choose_gpu(const struct team *team, const struct settings *settings,
                       struct binding *mine, struct error *error)
{
    struct gpu gpus[MAX_GPUS];
    struct gpu_view view = {0};
    if (!team_agree(team, look_for_gpus(settings, gpus, &view, mine, error), error))
        return false;
    const struct team node = team_of_node(team);
    struct gpu_view *views = team_gather(&node, &view, sizeof view);
    int *devices = allocate(team->local_ranks, sizeof *devices);
    assign_gpus(views, team->local_ranks, devices);
    mine->device = devices[team->local_rank];
    mine->sharers = assign_sharers(views, team->local_ranks, devices, team->local_rank);
    mine->idle_gpus = assign_idle(views, team->local_ranks, devices);
    if (mine->device != NO_DEVICE)
        mine->gpu = gpus[mine->device];
    free(devices);
    free(views);
    return true;
}

bool context_survey(struct context *context, const struct team *team,
                    const struct settings *settings, struct error *error)
{
    *context = (struct context){.team = team,
                                .backend = &backend_cpu,
                                .decode = settings->decode,
                                .encode = settings->encode,
                                .device_memory = settings->device_memory};
    context->memory = team_min(team, settings->memory);
    struct binding *mine = &context->mine;
    gethostname(mine->host, sizeof mine->host - 1);
    mine->node_index = team->node_index;
    mine->local_rank = team->local_rank;

    struct topology *topology;
    bool ok = team_agree(team, topology_open(&topology, error) && simd_choose(error), error);
    if (ok)
        mine->cores = topology_cores(topology, team);
    topology_close(topology);
    /* The share is a sum of fractions, which may fall just short of a whole number. */
    mine->threads = settings->threads ? settings->threads : MAX(1, (int)(mine->cores.share + 1e-6));

    if (!ok || !choose_gpu(team, settings, mine, error))
        return false;
    context->all = team_gather(team, mine, sizeof *mine);
    return true;
}

/* Every rank has its context by now, and none allocates before all have looked.  */
bool context_set_device_budget(struct context *context, struct error *error)
{
    const struct backend *backend = context->backend;
    size_t free_bytes = 0;
    if (!team_agree(context->team,
                    !backend->is_device || backend->free_bytes(backend, &free_bytes, error), error))
        return false;
    uint64_t budget = context->device_memory ? context->device_memory
                                             : budget_share(free_bytes, SHARE_OF_FREE_MEMORY) /
                                                   MAX(context->mine.sharers, 1);
    context->device_memory = team_min(context->team, backend->is_device ? budget : UINT64_MAX);
    return true;
}

bool context_start(struct context *context, struct error *error)
{
    int device = context->mine.device;
    bool ok = device == NO_DEVICE || gpu_start(device, &context->backend, error) ||
              FAIL_WITHIN(error, "cannot use GPU %d (--backend cpu does without it)", device);
    return team_agree(context->team, ok, error) && context_set_device_budget(context, error);
}

struct context context_for(const struct context *context, const struct team *team)
{
    struct context part = *context;
    part.team = team;
    part.borrows_backend = true;
    part.all = team_gather(team, &part.mine, sizeof part.mine);
    return part;
}

void context_close(struct context *context)
{
    if (context->backend && context->backend->close && !context->borrows_backend)
        context->backend->close(context->backend);
    free(context->all);
    *context = (struct context){0};
}

const char *context_backend_name(const struct context *context)
{
    int on_gpus = 0;
    for (int rank = 0; rank < context->team->ranks; rank++)
        on_gpus += context->all[rank].device != NO_DEVICE;
    return on_gpus == 0 ? "cpu" : on_gpus == context->team->ranks ? "cuda" : "mixed";
}

int context_turn(const struct context *context, int rank)
{
    const struct binding *own = &context->all[rank];
    int turn = 0;
    for (int other = 0; other < rank && own->device != NO_DEVICE; other++)
        turn += context->all[other].node_index == own->node_index &&
                strcmp(context->all[other].gpu.uuid, own->gpu.uuid) == 0;
    return turn;
}

bool context_shares_gpus(const struct context *context)
{
    for (int rank = 0; rank < context->team->ranks; rank++)
        if (context->all[rank].sharers > 1 && context_turn(context, rank) > 0)
            return true;
    return false;
}

/* Ranks with the same list of cores compete for them. Lists that only overlap are rare, and are
 * taken as separate. */
bool context_shares_cores(const struct context *context)
{
    const struct binding *all = context->all, *end = all + context->team->ranks;
    for (const struct binding *one = all; one < end; one++) {
        int threads = 0;
        if (one->threads <= one->cores.share + 1e-6)
            continue;
        for (const struct binding *other = all; other < end; other++)
            if (other->node_index == one->node_index &&
                strcmp(other->cores.list, one->cores.list) == 0)
                threads += other->threads;
        if (threads > one->cores.count)
            return true;
    }
    return false;
}
