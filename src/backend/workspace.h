/* One thread's means of running a task on tiles: its buffers, and on a device the copies between
 * the two memories.
 *
 * A tile that is larger than the buffer is read in pieces, which are row-major slabs. On a device
 * the buffer then holds two, so that one is read while the other is uploaded. A device's workspace
 * can also take a tile from chunks that the device has decoded, or run one on the host instead. */
#ifndef CUDIST_WORKSPACE_H
#define CUDIST_WORKSPACE_H

#include "src/backend/placement.h"
#include "src/backend/uploader.h"

struct workspace_setup {
    const struct backend *backend;
    const struct task *task;
    plane_set planes;                      /* of the cells that it adds to, if any */
    size_t tile_elements, buffer_elements; /* the most in a tile, and the room for each input */
    size_t launch_elements; /* the most that a device computes on at once; at least that room */
    struct phases *phases;

    /* Fills `data` with a box of an input. */
    bool (*read)(void *context, int input, const struct box *box, void *data, struct error *error);
    void *context;
};

/* Where a tile's cells go, from `first` on: in the back end's memory, or for a tile that runs on
 * the host, in the host's. */
struct cell_target {
    axis_mask reduced;
    struct cells cells, host_cells;
    size_t first;
    struct cell_locks *locks;
};

enum {
    EVENT_UPLOADED, /* one for each half of each input's buffer */
    EVENT_LAUNCHED = EVENT_UPLOADED + 4,
    EVENT_COMPUTED,
    EVENT_DOWNLOADED,
    EVENT_LANDED,
    EVENT_COUNT,
};

struct workspace {
    struct workspace_setup setup;
    void *input[2];       /* the caller may use these while the workspace is drained */
    void *mapped;         /* a tile's element-wise result, if the task keeps it */
    struct totals totals; /* of all tiles, once it is drained */

    /* How a device's workspace is to run the next tiles. Zeros mean that the host reads them, and
     * the device computes. */
    bool on_host;
    struct decoded_chunks decoded[2];

    struct buffer host;      /* holds `input`, `mapped` and `landed` */
    struct kernel_args args; /* with the arrays that the kernels see */
    size_t launch_elements, piece_elements;
    size_t uncarried; /* the elements in `args.totals` since it was last carried */

    /* Only on a device. */
    struct buffer device;
    struct totals *landed; /* where the device's totals are downloaded to */
    bool pinned, launched;
    struct uploader uploader[2]; /* through `input` */
    struct event *event[EVENT_COUNT];
};

/* Start from a zeroed workspace, and close it after a failure too. */
bool workspace_open(struct workspace *workspace, const struct workspace_setup *setup,
                    struct error *error);
void workspace_close(struct workspace *workspace);

static inline bool workspace_uses_device(const struct workspace *workspace)
{
    return workspace->setup.backend->is_device && !workspace->on_host;
}

/* Reads a tile and runs the task on it, into `target`, or if that is null into the totals. A device
 * may still be at work when it returns. */
bool workspace_run(struct workspace *workspace, const struct box *tile,
                   const struct cell_target *target, struct error *error);

/* Waits until all that was run is done, and `totals` and `mapped` are in host memory. */
bool workspace_drain(struct workspace *workspace, struct error *error);

/* Copies cells from a device to the same planes on the host, or with `merge` adds them to those.
 * Every workspace that added to them, and this one, must be drained. */
bool workspace_fetch(struct workspace *workspace, const struct cells *from, const struct cells *to,
                     size_t count, bool merge, struct error *error);

#endif
