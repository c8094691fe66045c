/* Brings bytes from a device to any host memory, through a pinned buffer of its own. */
#pragma once

#include "src/backend/backend.h"

struct downloader {
    const struct backend *backend; /* null unless it is open */
    struct buffer pinned;
    struct event *landed;
};

/* After a failure it is closed. Closing one that is closed or zeroed does nothing. */
bool downloader_open(struct downloader *downloader, const struct backend *backend,
                     size_t buffer_bytes, struct error *error);
void downloader_close(struct downloader *downloader);

/* For one thread at a time. Waits for the bytes, and so for all that was in the queue before. */
bool downloader_fetch(struct downloader *downloader, enum queue queue, void *to, const void *from,
                      size_t bytes, struct error *error);
