#include "src/record/record.h"

#include "src/cluster/launcher.h"
#include "src/core/simd.h"
#include "src/format/hdf5/hdf5.h"

#include <stdlib.h>

json *record_begin(const char *command)
{
    json *record = json_map();
    json_put(record, "schema", json_count(RECORD_SCHEMA));
    json_put(record, "command", json_text(command));
    json_put(record, "warnings", json_list());
    return record;
}

void record_warn(json *record, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    json *warnings = json_at(record, "warnings");
    bool is_new = true;
    for (size_t i = 0; i < json_length(warnings); i++)
        is_new &= strcmp(json_show(json_item(warnings, i)), text) != 0;
    if (is_new)
        json_add(warnings, json_text(text));
    free(text);
}

static json *environment(const struct context *context)
{

    json *map = json_map();
    json_put(map, "cudist", json_text(PACKAGE_VERSION));
    json_put(map, "mpi", json_text(launcher_mpi_version().text));
    json_put(map, "hdf5", json_text(format_hdf5_version().text));
    json_put(map, "cuda", json_text(gpu_runtime_version()));
    json_put(map, "simd", json_text(simd_names[simd_level()]));
    json_put(map, "job_id", json_text(getenv("SLURM_JOB_ID")));
    json *hosts = json_put(map, "hosts", json_list()), *gpus = json_put(map, "gpus", json_list());
    for (int rank = 0; rank < context->team->ranks; rank++) {
        const struct binding *binding = &context->all[rank];
        if (binding->local_rank == 0)
            json_add(hosts, json_text(binding->host));
        if (binding->device != NO_DEVICE && context_turn(context, rank) == 0)
            json_add(gpus, json_text(binding->gpu.name));
    }
    return map;
}

void record_context(json *record, const struct context *context)
{
    json_put(record, "ranks", json_count(context->team->ranks));
    json_put(record, "nodes", json_count(context->team->nodes));
    json_put(record, "backend", json_text(context_backend_name(context)));
    json_put(record, "threads", json_count(context->mine.threads));
    json_put(record, "shared_gpus", json_flag(context_shares_gpus(context)));
    json_put(record, "shared_cores", json_flag(context_shares_cores(context)));
    json_put(record, "environment", environment(context));
}
