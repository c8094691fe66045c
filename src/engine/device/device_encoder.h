/* One worker's means of encoding gzip chunks on a device. Only their stored bytes come back, and go
 * to the sink. */
#pragma once

#include "src/backend/backend.h"
#include "src/core/timing.h"
#include "src/engine/context.h"
#include "src/engine/plan/plan.h"
#include "src/query/query.h"
#include "src/write/sink.h"

/* What the encoders of a rank have in common. All zeros if the cores encode. */
struct encoding_terms {
    uint32_t batch_chunks;
    size_t box_bytes, batch_bytes; /* on the device, for each worker */
    size_t landing_bytes;          /* of stored chunks, that come down at a time */
    bool keeps_tiles;              /* the device's results never come to the host as they are */
};

/* Takes from `*room` on the device. The host's memory is what an encoder on a core would take. */
bool encoding_terms_choose(struct encoding_terms *terms, const struct context *context,
                           const struct query *query, const struct plan *plan,
                           const struct sink *sink, uint64_t *room, struct error *error);

struct device_encoder {
    const struct backend *backend;
    const struct encoding_terms *terms;
    struct phases *phases;
    enum queue queue;
    struct buffer device; /* a box of elements, and then a batch */
    struct buffer host;   /* where stored chunks land, and then a batch's extents */
    bool is_pinned;
    struct event *done;
};

/* Close it after a failure too. */
bool device_encoder_open(struct device_encoder *encoder, const struct backend *backend,
                         const struct encoding_terms *terms, struct phases *phases,
                         struct error *error);
void device_encoder_close(struct device_encoder *encoder);

/* The box consists of whole chunks. Its elements are either in the host's memory, as they are to be
 * stored, or at the start of `device`, still to be rounded and turned. */
bool device_encoder_write(struct device_encoder *encoder, const struct result_box *box,
                          struct sink *sink, void *writer, struct error *error);
