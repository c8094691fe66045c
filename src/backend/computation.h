/* What is computed on each tile: arrays go through a program, and what that stores through a task.
 * An array that needs no program goes to the task directly. */
#pragma once

#include "kernels/common/kernel.h"
#include "src/backend/device_array.h"
#include "src/backend/sparse_map.h"

enum { NO_ARRAY = -1, NO_STORE = -1 };

struct array {
    int source; /* for the one who reads it */
    enum dtype type;

    /* On the region's axes, from its start. With several columns, they are one more axis. */
    struct view view;
    uint32_t columns;

    /* A small array that is broadcast is held in memory as this box. If its view is strided it
     * is also resident: the program loads it from there, and no tile reads it. Otherwise each tile
     * gathers from it, and on a device from a copy there. */
    const void *held;
    struct box held_box;
};

struct computation {
    struct box region;
    int arrays;
    struct array array[MAX_ARRAYS];
    struct program program; /* may have no instructions */
    native_op native;
    bool loads_only_resident; /* it has a program that reads no input, and gives nothing but stores
                               */
    bool stores[STORE_COUNT];
    int written; /* the store whose elements go to a file, or NO_STORE */
    struct task task;
    struct sparse_map map;
    int direct[2]; /* for the task's first inputs: the array, or NO_ARRAY if the program stores it
                    */
};

static inline bool array_is_resident(const struct array *array)
{
    return array->held && view_is_strided(&array->view);
}

/* What is read of an array, and what is stored, for one element of the region. */
size_t array_element_bytes(const struct array *array);
size_t computation_store_bytes(const struct computation *computation, int store);

/* Their sums. */
size_t computation_read_bytes(const struct computation *computation);
size_t computation_stored_bytes(const struct computation *computation);

/* The larger of those two, and at least 1: what the sizes of tiles and pieces go by. */
size_t computation_element_bytes(const struct computation *computation);

/* The most that is read of any one array for an element. */
size_t computation_widest_array(const struct computation *computation);

size_t array_held_bytes(const struct array *array);

/* A box of the region, as the array's view takes it. */
struct box computation_view_box(const struct computation *computation, int array,
                                const struct box *box);

/* The smallest box of the array's source around what it sees. */
struct box computation_source_box(const struct computation *computation, int array,
                                  const struct box *box);

/* The region's box with length 1 where the array is broadcast. */
struct box computation_own_box(const struct computation *computation, int array,
                               const struct box *box);

/* The memory of one back end. An array's is what it holds if it is resident, and otherwise what was
 * read for the slab. */
struct addresses {
    const struct program *program;
    void *array[MAX_ARRAYS], *store[STORE_COUNT];
    const void *map_table;
    const struct device_array
        *gathered[MAX_ARRAYS]; /* on a device: where an array comes from, or null */
};

/* Sets `program` for a slab of the region, and in `args` all but the totals and the cells. */
void computation_arguments(const struct computation *computation, const struct addresses *addresses,
                           const struct box *slab, struct program_args *program,
                           struct kernel_args *args);
