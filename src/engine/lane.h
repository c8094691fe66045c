/* A lane is one thread's buffers and the three things it does with them: load a tile, compute on
 * it, and store a box of the result. */
#ifndef CUDIST_LANE_H
#define CUDIST_LANE_H

#include "src/engine/job.h"
#include "src/engine/writer.h"
#include "src/storage/reader.h"

#include <semaphore.h>
#include <stdatomic.h>

/* For a floating-point result that cannot be told from a missing one. */
#define COLLISION_TEXT                                                                             \
    "a result equals netCDF's default fill value, which would mark it as missing; give the input " \
    "that value as a missing_value, or use --raw"

/* What a rank's lanes have in common. */
struct lane_shared {
    struct job *job;
    sem_t cores; /* one per thread that the rank may use; a lane gives its back while it waits */
    struct gather gather;
    struct share share;
    atomic_uint_fast64_t bytes_done;
};

struct lane {
    struct lane_shared *shared; /* null until the lane is opened */
    struct buffer buffer[TILE_BUFFERS];
    struct buffer cells; /* finished cells of a reduction along axes */
    struct workspace *workspace;
    bool keeps_tiles; /* set by lane_recall */
    struct reader reader[2];
    struct writer writer;
    struct totals totals;
    uint64_t digest;
    struct phases phases;
};

/* The size of tile that suits this job on this rank, over all of its prepared inputs. */
uint64_t lane_tile_bytes(const struct job *job);

/* Adds the memory that a lane of this job takes to the planner's request. */
void lane_measure(const struct job *job, struct plan_request *request);

/* Start from a zeroed lane, and close it after a failure too. */
bool lane_open(struct lane *lane, struct lane_shared *shared, struct error *error);
void lane_close(struct lane *lane);

/* A lane holds a core during the calls below. */
void lane_take_core(struct lane *lane);
void lane_give_core(struct lane *lane);

/* Loads the box and runs the job's task on it. `axes` is null unless the job is along axes. */
bool lane_compute(struct lane *lane, const struct box *box, const struct axes *axes,
                  struct error *error);

/* For a job along axes: makes TILE_FIRST hold the whole box just computed, where only its last
 * pieces may be left. */
bool lane_recall(struct lane *lane, const struct box *box, struct error *error);

/* Stores the part of the result that comes from a box of the inputs. It may change `data`. */
bool lane_store(struct lane *lane, const struct box *box, void *data, struct error *error);

#endif
