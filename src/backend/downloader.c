#include "src/backend/downloader.h"

#include <string.h>
#include <sys/param.h>

bool downloader_open(struct downloader *downloader, const struct backend *backend,
                     size_t buffer_bytes, struct error *error)
{
    *downloader = (struct downloader){0};
    if (buffer_open(&downloader->pinned, buffer_bytes, error) &&
        backend->pin(backend, &downloader->pinned, error))
        downloader->backend = backend;
    const bool ok =
        downloader->backend && backend->open_event(backend, false, &downloader->landed, error);
    if (!ok)
        downloader_close(downloader);
    return ok;
}

void downloader_close(struct downloader *downloader)
{
    const struct backend *backend = downloader->backend;
    if (backend && downloader->landed)
        backend->close_event(backend, downloader->landed);
    if (backend)
        backend->unpin(backend, &downloader->pinned);
    buffer_close(&downloader->pinned);
    *downloader = (struct downloader){0};
}

bool downloader_fetch(struct downloader *downloader, enum queue queue, void *to, const void *from,
                      size_t bytes, struct error *error)
{
    const struct backend *backend = downloader->backend;
    const struct buffer *pinned = &downloader->pinned;
    for (size_t done = 0; done < bytes; done += pinned->bytes) {
        const size_t piece = MIN(pinned->bytes, bytes - done);
        if (!backend->copy(backend, queue, pinned->data, (const char *)from + done, piece, error) ||
            !backend->mark(backend, queue, downloader->landed, error) ||
            !backend->wait(backend, downloader->landed, error))
            return false;
        memcpy((char *)to + done, pinned->data, piece);
    }
    return true;
}
