/* Sends bytes to consecutive addresses in a device's memory, through a small pinned buffer. Where
 * the buffer has two halves, a thread fills one while the other is copied. */
#pragma once

#include "src/backend/backend.h"
#include "src/core/timing.h"

struct uploader {
    const struct backend *backend;
    struct phases *phases;
    char *buffer;
    size_t half_bytes;
    int halves;              /* 1 or 2 */
    struct event *copied[2]; /* each half's last copy */

    int half;      /* that is being filled */
    size_t filled; /* bytes of it */
    char *to;      /* where those go; the caller may set it after a flush */
    struct event *last;
};

/* Gives the empty part of a half, once its last copy is done. */
bool uploader_room(struct uploader *uploader, char **room, size_t *bytes, struct error *error);

/* Counts bytes that were put there, and queues the half's copy if it is full. */
bool uploader_advance(struct uploader *uploader, size_t bytes, struct error *error);

/* Those two, for bytes in any host memory. */
bool uploader_copy(struct uploader *uploader, const void *data, size_t bytes, struct error *error);

/* Queues the copy of a half that is not full. `last` is then the event of the last copy. */
bool uploader_flush(struct uploader *uploader, struct error *error);

/* Waits until the buffer is free for other uses. */
bool uploader_drain(struct uploader *uploader, struct error *error);

struct upload {
    void *to;
    const void *from;
    size_t bytes;
};

/* Sends these through a buffer of its own, and waits until they have arrived. */
bool upload_now(const struct backend *backend, const struct upload *uploads, int count,
                struct error *error);
