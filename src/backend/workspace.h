/* One thread's means of running a computation on tiles: its buffers, and on a device the copies
 * between the two memories.
 *
 * A tile that is larger than the buffer is read in pieces, which are row-major slabs. For a device
 * the buffer has two halves where there is room, so that one is filled while the other is uploaded.
 * A device's workspace can also take a tile from chunks that the device has decoded, or run one on
 * the host instead. */
#pragma once

#include "src/backend/axes.h"
#include "src/backend/computation.h"
#include "src/backend/locks.h"
#include "src/backend/placement.h"
#include "src/backend/uploader.h"

struct workspace_setup {
    const struct backend *backend;
    const struct computation *computation;
    const struct addresses *resident;      /* on a device: the program, and the arrays that are */
    plane_set planes;                      /* of the cells that it adds to, if any */
    size_t tile_elements, buffer_elements; /* the most in a tile, and the room for each array */
    size_t launch_elements; /* the most that a device computes on at once; at least that room */
    struct phases *phases;
    void
        *kept; /* on a device: null, or where a tile's written elements go instead of to the host */

    /* Fills `data` with what a box of the region sees of an array. */
    bool (*read)(void *context, int array, const struct box *box, void *data, struct error *error);
    void *context;
};

/* Where a tile's cells go: in the back end's memory, or for a tile that runs on the host, in the
 * host's. */
struct cell_target {
    struct cell_map map;
    struct cells cells, host_cells;
    struct cell_locks *locks;
    struct counting counting, host_counting; /* in place of the cells */
};

enum {
    EVENT_LAUNCHED,
    EVENT_COMPUTED,
    EVENT_DOWNLOADED,
    EVENT_LANDED,
    EVENT_UPLOADED, /* one for each half of the uploader's buffer */
    EVENT_COUNT = EVENT_UPLOADED + 2,
};

struct workspace {
    struct workspace_setup setup;
    void *written;                    /* a tile's elements, if the computation writes them */
    struct totals totals[MAX_TOTALS]; /* of all tiles, once it is drained */
    uint64_t elements_done;

    /* How a device's workspace is to run the next tiles. Zeros mean that the host reads them, and
     * the device computes. */
    bool on_host;
    struct decoded_chunks decoded[MAX_ARRAYS];

    struct buffer host; /* holds the host's arrays and stores, `written` and `landed` */
    struct addresses host_addresses;
    size_t launch_elements;
    size_t uncarried; /* the elements in the kernels' totals since they were last carried */

    /* Only on a device. */
    struct buffer shared;  /* the start of `host`, which copies reach */
    struct buffer fetched; /* that without `landed`: cells come down through it */
    struct buffer device;
    struct addresses device_addresses;
    void *scratch;
    struct totals *device_totals, *landed; /* and where those are downloaded to */
    bool pinned, attached, launched;
    struct uploader uploader;
    struct event *event[EVENT_COUNT];
};

/* Start from a zeroed workspace, and close it after a failure too. */
bool workspace_open(struct workspace *workspace, const struct workspace_setup *setup,
                    struct error *error);
void workspace_close(struct workspace *workspace);

/* Pins the host's buffer and allocates on the device, unless that is done or there is no device.
 * It takes milliseconds, and tiles can run on the host without it, so running and fetching do it
 * only once they need to. The uploader works from then on. */
bool workspace_attach(struct workspace *workspace, struct error *error);

static inline bool workspace_uses_device(const struct workspace *workspace)
{
    return workspace->setup.backend->is_device && !workspace->on_host;
}

static inline size_t workspace_item_bytes(const struct workspace *workspace, int array)
{
    return array_element_bytes(&workspace->setup.computation->array[array]);
}

static inline size_t workspace_written_bytes(const struct workspace *workspace, size_t elements)
{
    const struct computation *computation = workspace->setup.computation;
    return elements * computation_store_bytes(computation, computation->written);
}

static inline size_t workspace_totals_bytes(const struct workspace *workspace)
{
    return task_totals(&workspace->setup.computation->task) * sizeof(struct totals);
}

static inline bool workspace_reads_in_pieces(const struct workspace_setup *setup)
{
    return setup->buffer_elements < setup->tile_elements;
}

/* The room in a half of the uploader's buffer. A tile that is read whole must fit in one. */
static inline size_t workspace_half_elements(const struct workspace_setup *setup)
{
    return setup->buffer_elements / (workspace_reads_in_pieces(setup) ? 2 : 1);
}
