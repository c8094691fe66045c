/* `cudist devices` */
#include "src/cli/command.h"
#include "src/cli/table.h"

#include <stdio.h>

static void put_identity(json *map, const struct gpu *gpu)
{
    json_put(map, "name", json_text(gpu->name));
    json_put(map, "pci", json_text(gpu->pci));
    json_put(map, "uuid", json_text(gpu->uuid));
}

static json *binding_record(const struct binding *binding, int rank)
{
    const struct cores *cores = &binding->cores;
    bool has_gpu = binding->device != NO_DEVICE;
    json *map = json_map();
    json_put(map, "rank", json_count(rank));
    json_put(map, "host", json_text(binding->host));
    json_put(map, "local_rank", json_count(binding->local_rank));
    json_put(map, "cores", json_text(cores->list));
    json_put(map, "numa_node",
             cores->numa_node == NO_NUMA_NODE ? NULL : json_count(cores->numa_node));
    json_put(map, "threads", json_count(binding->threads));
    json_put(map, "device", has_gpu ? json_count(binding->device) : NULL);
    if (has_gpu)
        put_identity(json_put(map, "gpu", json_map()), &binding->gpu);
    else
        json_put(map, "no_gpu", json_text(binding->no_gpu));
    return map;
}

static json *gpu_record(const struct binding *binding)
{
    const struct gpu *gpu = &binding->gpu;
    char capability[32];
    snprintf(capability, sizeof capability, "%d.%d", gpu->major, gpu->minor);
    json *map = json_map();
    json_put(map, "host", json_text(binding->host));
    put_identity(map, gpu);
    json_put(map, "compute_capability", json_text(capability));
    json_put(map, "multiprocessors", json_count(gpu->multiprocessors));
    json_put(map, "memory_bytes", json_count(gpu->memory_bytes));
    json_put(map, "peak_gb_per_s", json_measured(1e-9 * gpu->peak_bytes_per_second));
    json_put(map, "ranks", json_count(binding->sharers));
    return map;
}

bool run_devices(struct invocation *invocation, struct error *error)
{
    const struct context *context = &invocation->context;
    json *bindings = json_put(invocation->record, "bindings", json_list());
    json *gpus = json_put(invocation->record, "gpus", json_list());
    (void)error;
    for (int rank = 0; invocation->team->rank == 0 && rank < invocation->team->ranks; rank++) {
        json_add(bindings, binding_record(&context->all[rank], rank));
        if (context->all[rank].device != NO_DEVICE && context_turn(context, rank) == 0)
            json_add(gpus, gpu_record(&context->all[rank]));
    }
    return true;
}

static void print_bindings(const json *bindings)
{
    static const char *const keys[] = {"rank",      "host",    "local_rank", "cores",
                                       "numa_node", "threads", "device"};
    struct table table =
        table_begin("rlrlrrrl", "rank\thost\tlocal\tcores\tNUMA\tthreads\tdevice\tGPU");
    for (size_t i = 0; i < json_length(bindings); i++) {
        const json *binding = json_item(bindings, i), *gpu = json_at(binding, "gpu");
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            table_cell(&table, "%s",
                       json_at(binding, keys[k]) ? json_show_at(binding, keys[k]) : "-");
        if (gpu)
            table_cell(&table, "%s, %s, %s", json_show_at(gpu, "name"), json_show_at(gpu, "pci"),
                       json_show_at(gpu, "uuid"));
        else
            table_cell(&table, "none: %s", json_show_at(binding, "no_gpu"));
    }
    table_print(&table);
}

static void print_gpus(const json *gpus)
{
    static const char *const keys[] = {"host", "pci", "name", "compute_capability",
                                       "multiprocessors"};
    struct table table = table_begin(
        "lllrrrrr", "host\tPCI\tGPU\tcapability\tmultiprocessors\tmemory\tpeak GB/s\tranks");
    for (size_t i = 0; i < json_length(gpus); i++) {
        const json *gpu = json_item(gpus, i);
        for (size_t k = 0; k < COUNT_OF(keys); k++)
            table_cell(&table, "%s", json_show_at(gpu, keys[k]));
        table_cell(&table, "%s", text_size((uint64_t)json_number_at(gpu, "memory_bytes")).text);
        table_cell(&table, "%.0f", json_number_at(gpu, "peak_gb_per_s"));
        table_cell(&table, "%s", json_show_at(gpu, "ranks"));
    }
    table_print(&table);
}

void print_devices(const json *record, const struct options *options)
{
    (void)options;
    print_bindings(json_at(record, "bindings"));
    if (json_length(json_at(record, "gpus")) > 0) {
        putchar('\n');
        print_gpus(json_at(record, "gpus"));
    }
}
