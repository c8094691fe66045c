/* A back end runs a task on a tile. `cpu` and `cuda` give the same bits. */
#ifndef CUDIST_BACKEND_H
#define CUDIST_BACKEND_H

#include "kernels/common/partial.h"
#include "src/core/memory.h"
#include "src/core/timing.h"

/* The arrays of a tile. Those that a task does not use are empty. */
enum { TILE_FIRST, TILE_SECOND, TILE_MAPPED, TILE_PARTIALS, TILE_BUFFERS };

struct tile {
    size_t count;            /* elements */
    const struct axes *axes; /* set for a reduction along axes, which fills TILE_PARTIALS */
    void *data[TILE_BUFFERS];
};

/* What one thread needs to work on a device. */
struct workspace;

struct backend {
    const char *name;

    /* The size of tile that runs best, over all of its inputs. */
    size_t tile_bytes;

    /* The tiles to keep in flight even with one thread, which reads while a device works. */
    int least_lanes;

    /* Prepares the calling thread to run tiles of up to `elements` from these buffers, which must
     * outlive the workspace. With `send`, an input's buffer may be smaller than a tile. Close the
     * workspace after a failure too. */
    bool (*open)(int device, const struct task *task, const struct buffer buffers[TILE_BUFFERS],
                 size_t elements, struct workspace **workspace, struct error *error);

    /* Starts copying from an input's buffer to `offset` bytes into that input on the device. It
     * first waits for the copy before, whose source may then be reused. Every input is sent before
     * `run`. Null in a back end that works on the buffers themselves. */
    bool (*send)(struct workspace *workspace, int input, size_t offset, const void *data,
                 size_t bytes, struct error *error);

    /* Returns when the results are in host memory. Overwrites `totals`. */
    bool (*run)(struct workspace *workspace, const struct task *task, const struct tile *tile,
                struct totals *totals, struct phases *phases, struct error *error);

    void (*close)(struct workspace *workspace);
};

extern const struct backend backend_cpu;

#endif
