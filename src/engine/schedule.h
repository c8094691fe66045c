/* Which worker acts on which index of a run, and with a device, where each tile is decoded and
 * where it is computed. No result depends on these choices. */
#pragma once

#include "src/engine/device/decode_queue.h"

typedef bool pipeline_action(struct worker *worker, uint64_t index, void *context,
                             struct error *error);

/* The tile that an action reads for an index. */
typedef struct box pipeline_tile(const struct plan *plan, uint64_t index, void *context);

struct schedule {
    bool cores_may_compute; /* beside a device */
    struct decode_queue *queue;
    const atomic_bool *stopping;
    pipeline_tile *tile; /* null unless the action runs one tile in the worker's workspace */
    pipeline_action *action;
    void *context;
    uint64_t first, end;
    atomic_uint_fast64_t next;

    struct spin_lock attaching; /* to a device */
    atomic_size_t attached;
    size_t workers;
};

/* For workers numbered from 0, of which there are no more than indices. */
void schedule_begin(struct schedule *schedule, size_t workers);

/* One worker's part, until no index is left or `stopping` is set. */
bool schedule_work(struct schedule *schedule, struct worker *worker, int number,
                   struct error *error);
