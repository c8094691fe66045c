/* The one loop that all of a stage's work runs in. Each worker has a thread, which acts on the next
 * index until none is left, so that reading, copying, kernels and writing overlap between workers.
 * The main thread meanwhile keeps in touch with the other ranks. */
#pragma once

#include "src/backend/residence.h"
#include "src/cluster/heartbeat.h"
#include "src/engine/schedule.h"

/* For a plan whose `steps` has one box: the tile of that box of `kept`. */
pipeline_tile pipeline_only_tile;

struct pipeline {
    const struct context *context;
    struct residence residence;

    struct decode_queue queue;
    struct worker_shared shared;
    struct worker *worker;
    int workers;
    struct heartbeat heartbeat;
    struct totals totals[MAX_TOTALS]; /* see pipeline_keep_totals */
    int passes, expected_passes;      /* over the tiles */
    uint64_t elements;                /* in each of those */
    double started;
    double busy_seconds;  /* spent in pipeline_run */
    struct phases phases; /* of the main thread */

    pthread_mutex_t lock;
    pthread_cond_t idle;
    int running;
    atomic_bool stopping; /* this or another rank has failed */
    bool failed;
    struct error error;
};

/* What the workers will give a sink. */
struct sink_terms pipeline_sink_terms(const struct team *team, const struct query *query,
                                      const struct plan *plan);

/* Not collective. `sink` may be null. Close the pipeline after a failure too. */
bool pipeline_open(struct pipeline *pipeline, const struct context *context,
                   const struct query *query, const struct plan *plan, struct sink *sink,
                   struct error *error);
void pipeline_close(struct pipeline *pipeline);

/* Not collective. Acts on the indices `first` to `first + count - 1`, or stops early once any rank
 * has failed. The failure is reported by pipeline_settle. Otherwise it leaves the workspaces
 * drained. */
void pipeline_run(struct pipeline *pipeline, uint64_t first, uint64_t count,
                  pipeline_action *action, void *context);

/* The same for an action that runs one tile in the worker's workspace. With a device, this also
 * chooses where each tile is decoded and where it is computed. */
void pipeline_run_tiles(struct pipeline *pipeline, uint64_t first, uint64_t count,
                        pipeline_tile *tile, pipeline_action *action, void *context);

/* The same for an action that only reads its tile to the host. */
void pipeline_read_tiles(struct pipeline *pipeline, uint64_t first, uint64_t count,
                         pipeline_tile *tile, pipeline_action *action, void *context);

/* Between runs: has the progress start anew, towards so many elements. */
void pipeline_expect(struct pipeline *pipeline, uint64_t elements);

/* Between runs: empties the workspaces' totals, and with `keep` adds them to the pipeline's. */
void pipeline_keep_totals(struct pipeline *pipeline, bool keep);

/* Stops the pipeline as a failed action does. */
void pipeline_fail(struct pipeline *pipeline, const struct error *error);

/* Collective. Waits until every rank has come here, and agrees on whether all went well. It must
 * come between pipeline_run and any other collective call. */
bool pipeline_settle(struct pipeline *pipeline, struct error *error);
