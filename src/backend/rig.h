/* A rig holds arrays where a back end's kernels read them fastest, so that `cudist bench` times
 * the kernels alone. */
#ifndef CUDIST_RIG_H
#define CUDIST_RIG_H

#include "src/backend/backend.h"

struct rig;

enum baseline {
    BASELINE_SUM,      /* an inexact sum of TILE_FIRST */
    BASELINE_DOT,      /* an inexact dot product of the two inputs */
    BASELINE_COPY,     /* TILE_FIRST to TILE_MAPPED */
    BASELINE_UPLOAD,   /* pinned host memory to TILE_MAPPED */
    BASELINE_DOWNLOAD, /* TILE_FIRST to pinned host memory */
    BASELINE_COUNT,
};

/* The most that one upload or download moves. */
#define RIG_TRANSFER_BYTES (256 * MIB)

struct rig_ops {
    /* The default size of an array, for a rank that has the device or the node to itself. */
    size_t default_bytes;

    /* Makes three arrays of `bytes`, and `cells` partials. Close it after a failure too. */
    bool (*open)(int threads, size_t bytes, size_t cells, struct rig **rig, struct error *error);

    /* The baseline's name, or NULL if this rig lacks it. */
    const char *(*baseline_name)(const struct rig *rig, enum baseline baseline);

    /* Copy to and from an array, at an offset in bytes. */
    bool (*put)(struct rig *rig, int array, size_t offset, const void *data, size_t bytes,
                struct error *error);
    bool (*get)(struct rig *rig, int array, size_t offset, void *data, size_t bytes,
                struct error *error);

    /* Each runs once over the first `count` elements. `axes` is null, or that of a matrix. */
    bool (*time_task)(struct rig *rig, const struct task *task, size_t count,
                      const struct axes *axes, struct totals *totals, double *seconds,
                      struct error *error);
    bool (*time_baseline)(struct rig *rig, enum baseline baseline, enum dtype type, size_t count,
                          double *value, double *seconds, struct error *error);

    void (*close)(struct rig *rig);
};

extern const struct rig_ops rig_cpu;

#endif
