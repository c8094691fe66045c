#include "src/backend/computation.h"

#include <sys/param.h>

_Static_assert((int)STORE_KEYS == INPUT_KEYS, "a store has the number of its input");

size_t array_element_bytes(const struct array *array)
{
    return array_is_resident(array) ? 0 : array->columns * dtype_size(array->type);
}

size_t computation_store_bytes(const struct computation *computation, int store)
{
    return store != NO_STORE && computation->stores[store]
               ? dtype_size(computation->program.stored[store].type)
               : 0;
}

size_t computation_read_bytes(const struct computation *computation)
{
    size_t bytes = 0;
    for (int i = 0; i < computation->arrays; i++)
        bytes += array_element_bytes(&computation->array[i]);
    return bytes;
}

size_t computation_stored_bytes(const struct computation *computation)
{
    size_t bytes = 0;
    for (int i = 0; i < STORE_COUNT; i++)
        bytes += computation_store_bytes(computation, i);
    return bytes;
}

size_t computation_element_bytes(const struct computation *computation)
{
    const size_t read = computation_read_bytes(computation),
                 stored = computation_stored_bytes(computation);
    return MAX(MAX(read, stored), 1);
}

size_t computation_widest_array(const struct computation *computation)
{
    size_t bytes = 0;
    for (int i = 0; i < computation->arrays; i++)
        bytes = MAX(bytes, array_element_bytes(&computation->array[i]));
    return bytes;
}

size_t array_held_bytes(const struct array *array)
{
    return array->held ? box_count(&array->held_box) * dtype_size(array->type) : 0;
}

struct box computation_view_box(const struct computation *computation, int array,
                                const struct box *box)
{
    struct box seen = box_project(box, &computation->region, 0);
    if (computation->array[array].columns > 1)
        seen.size[seen.ndim++] = computation->array[array].columns;
    return seen;
}

struct box computation_source_box(const struct computation *computation, int array,
                                  const struct box *box)
{
    const struct box seen = computation_view_box(computation, array, box);
    return view_bounds(&computation->array[array].view, &seen);
}

struct box computation_own_box(const struct computation *computation, int array,
                               const struct box *box)
{
    return box_flatten(box, ~view_axes(&computation->array[array].view));
}

/* Sets the array's stride along each axis of the region, and returns the slab's first element. */
static uint64_t find_strides(const struct computation *computation, int number,
                             const struct box *slab, uint64_t stride[MAX_NDIM])
{
    const struct array *array = &computation->array[number];
    const struct view *view = &array->view;
    const struct box seen = computation_view_box(computation, number, slab),
                     bounds = view_bounds(view, &seen);
    uint64_t first = 0, step = 1;
    if (!array_is_resident(array)) {
        for (int d = seen.ndim - 1; d >= 0; d--) {
            stride[d] = axis_in(view_axes(view), d) ? step : 0;
            step *= stride[d] ? seen.size[d] : 1;
        }
        return 0;
    }
    for (int d = view->ndim - 1; d >= 0; d--) {
        first += (bounds.start[d] - array->held_box.start[d]) * step;
        if (view->axis[d] != NO_AXIS)
            stride[view->axis[d]] = view->pick[d].step * step;
        step *= array->held_box.size[d];
    }
    return first;
}

/* Neighbouring axes are merged where one stride serves both. */
static struct axis_set steps_of(const struct box *slab, const uint64_t *stride)
{
    struct axis_set set = {.count = (uint32_t)box_count(slab)};
    for (int d = slab->ndim - 1; d >= 0; d--) {
        const int last = set.groups - 1;
        if (slab->size[d] == 1)
            continue;
        if (last >= 0 && stride[d] == (uint64_t)set.stride[last] * set.size[last]) {
            set.size[last] *= (uint32_t)slab->size[d];
        } else {
            set.size[set.groups] = (uint32_t)slab->size[d];
            set.stride[set.groups++] = (uint32_t)stride[d];
        }
    }
    return set.groups > 0 ? set
                          : (struct axis_set){.count = 1, .groups = 1, .size = {1}, .stride = {1}};
}

static struct numbering numbering_of(const struct box *region, const struct box *slab)
{
    struct numbering numbering = {.axes = slab->ndim};
    uint64_t stride = 1;
    for (int d = slab->ndim - 1, i = 0; d >= 0; stride *= region->size[d--], i++) {
        numbering.first += (slab->start[d] - region->start[d]) * stride;
        numbering.size[i] = (uint32_t)slab->size[d];
        numbering.stride[i] = stride;
    }
    return numbering;
}

/* A program may do no more than repeat a resident array, such as weights that were computed
 * beforehand. Within one repeat the task can read the array itself. */
static void skip_copy(const struct computation *computation, struct kernel_args *args)
{
    const struct program *program = &computation->program;
    const struct instruction load = program->instruction[0], store = program->instruction[1];
    if (!computation->loads_only_resident || program->instructions != 2 || load.op != OP_LOAD ||
        load.constant != 0 || computation->written != NO_STORE)
        return;
    const struct program_array *array = &args->program->loaded[load.a];
    /* A device's kernels load 16 bytes at a time. */
    if (array_is_contiguous(array) && (uintptr_t)array->data % 16 == 0 &&
        encodings_mark_alike(&program->loaded[load.a], &program->stored[store.constant])) {
        args->input[store.constant] = array->data;
        args->program = NULL;
    }
}

void computation_arguments(const struct computation *computation, const struct addresses *addresses,
                           const struct box *slab, struct program_args *program,
                           struct kernel_args *args)
{
    const bool has_program = computation->program.instructions > 0;
    *args = (struct kernel_args){.program = has_program ? program : NULL,
                                 .task = &computation->task,
                                 .count = box_count(slab),
                                 .inputs_are_wanted = computation->written != NO_STORE};
    for (int i = 0; i < computation->task.inputs; i++)
        args->input[i] = i < 2 && computation->direct[i] != NO_ARRAY
                             ? addresses->array[computation->direct[i]]
                             : addresses->store[i];
    args->input[INPUT_KEYS] = addresses->store[STORE_KEYS];
    if (computation->task.keeps & KEEP_POSITIONS)
        args->numbering = numbering_of(&computation->region, slab);
    if (!has_program)
        return;
    *program = (struct program_args){.program = addresses->program,
                                     .registers = computation->program.registers,
                                     .value_bytes = computation->program.value_bytes,
                                     .arrays = computation->arrays,
                                     .native = computation->native};
    memcpy(program->stored, addresses->store, sizeof program->stored);
    for (int i = 0; i < computation->arrays; i++) {
        uint64_t stride[MAX_NDIM] = {0};
        const uint64_t first = find_strides(computation, i, slab, stride);
        program->loaded[i] = (struct program_array){
            (const char *)addresses->array[i] + first * dtype_size(computation->array[i].type),
            steps_of(slab, stride)};
    }
    skip_copy(computation, args);
}
