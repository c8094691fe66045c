#include "src/backend/uploader.h"

#include "src/core/memory.h"

#include <sys/param.h>

static bool wait_for_half(struct uploader *uploader, int half, struct error *error)
{
    phase_begin(PHASE_COPY);
    bool ok = uploader->backend->wait(uploader->backend, uploader->copied[half], error);
    phase_end(uploader->phases, PHASE_COPY);
    return ok;
}

static char *current_half(const struct uploader *uploader)
{
    return uploader->buffer + uploader->half * uploader->half_bytes;
}

bool uploader_room(struct uploader *uploader, char **room, size_t *bytes, struct error *error)
{
    *room = current_half(uploader) + uploader->filled;
    *bytes = uploader->half_bytes - uploader->filled;
    return uploader->filled > 0 || wait_for_half(uploader, uploader->half, error);
}

bool uploader_advance(struct uploader *uploader, size_t bytes, struct error *error)
{
    uploader->filled += bytes;
    return uploader->filled < uploader->half_bytes || uploader_flush(uploader, error);
}

bool uploader_copy(struct uploader *uploader, const void *data, size_t bytes, struct error *error)
{
    for (size_t done = 0, some; done < bytes; done += some) {
        char *room;
        if (!uploader_room(uploader, &room, &some, error))
            return false;
        some = MIN(some, bytes - done);
        memcpy(room, (const char *)data + done, some);
        if (!uploader_advance(uploader, some, error))
            return false;
    }
    return true;
}

bool uploader_flush(struct uploader *uploader, struct error *error)
{
    const struct backend *backend = uploader->backend;
    if (uploader->filled == 0)
        return true;
    uploader->last = uploader->copied[uploader->half];
    phase_begin(PHASE_COPY);
    spin_lock(backend->turn);
    bool ok = backend->copy(backend, QUEUE_UPLOAD, uploader->to, current_half(uploader),
                            uploader->filled, error) &&
              backend->mark(backend, QUEUE_UPLOAD, uploader->last, error);
    spin_unlock(backend->turn);
    phase_end(uploader->phases, PHASE_COPY);
    uploader->to += uploader->filled;
    uploader->filled = 0;
    uploader->half = (uploader->half + 1) % uploader->halves;
    return ok;
}

bool uploader_drain(struct uploader *uploader, struct error *error)
{
    return wait_for_half(uploader, 0, error) &&
           wait_for_half(uploader, uploader->halves - 1, error);
}

bool upload_now(const struct backend *backend, const struct upload *uploads, int count,
                struct error *error)
{
    struct buffer staging;
    struct phases ignored = {{0}};
    if (!buffer_open(&staging, 256 * KIB, error))
        return false;
    struct uploader uploader = {backend, &ignored, staging.data, staging.bytes, .halves = 1};
    const bool pinned = backend->pin(backend, &staging, error);
    bool ok = pinned && backend->open_event(backend, false, uploader.copied, error);
    for (int i = 0; ok && i < count; i++) {
        uploader.to = uploads[i].to;
        ok = uploader_copy(&uploader, uploads[i].from, uploads[i].bytes, error) &&
             uploader_flush(&uploader, error);
    }
    ok = ok && uploader_drain(&uploader, error);
    if (*uploader.copied)
        backend->close_event(backend, *uploader.copied);
    if (pinned)
        backend->unpin(backend, &staging);
    buffer_close(&staging);
    return ok;
}
