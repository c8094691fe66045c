/* A caller's arrays as the operands of jobs. */
#include "src/api/call.h"
#include "src/format/memory/memory.h"

static struct memory_file *file_of(const cudist_dataset *dataset)
{
    return (struct memory_file *)dataset;
}

cudist_status cudist_dataset_open(cudist_dataset **dataset)
{
    struct call call;
    *dataset =
        call_begin(&call, TOUCHES_FILES) ? (cudist_dataset *)memory_file_create(&call.error) : NULL;
    return call_end(&call, *dataset != NULL);
}

static bool take(const cudist_array *array, struct layout *layout, struct error *error)
{
    return (!array->is_on_gpu ||
            FAIL_USAGE(error,
                       "a dataset's arrays are on the host; cudist_download brings one there")) &&
           layout_of_array(array, layout, error);
}

cudist_status cudist_dataset_add(cudist_dataset *dataset, const char *name,
                                 const cudist_array *array, const char *const *dimensions)
{
    struct call call;
    struct layout layout;
    const bool ok =
        call_begin(&call, TOUCHES_FILES) && take(array, &layout, &call.error) &&
        memory_file_add(file_of(dataset), name, &layout, array->data, dimensions, &call.error);
    return call_end(&call, ok);
}

cudist_status cudist_dataset_set(cudist_dataset *dataset, const char *variable,
                                 const char *attribute, const cudist_array *values)
{
    struct call call;
    struct layout layout;
    const bool ok =
        call_begin(&call, TOUCHES_FILES) && take(values, &layout, &call.error) &&
        memory_file_set(file_of(dataset), variable, attribute, &layout, values->data, &call.error);
    return call_end(&call, ok);
}

const char *cudist_dataset_path(const cudist_dataset *dataset)
{
    return memory_file_path(file_of(dataset));
}

void cudist_dataset_close(cudist_dataset *dataset)
{
    struct call call;
    if (call_begin(&call, TOUCHES_FILES) && dataset)
        memory_file_release(file_of(dataset));
    call_end(&call, true);
}
