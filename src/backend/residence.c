#include "src/backend/residence.h"

#include "src/backend/uploader.h"

#include <sys/param.h>

enum { ALIGNMENT = 256 };

#define STAGING_BYTES (256 * KIB)

static size_t resident_bytes(const struct array *array)
{
    return array_is_resident(array) ? array_held_bytes(array) : 0;
}

/* A native operation needs no program. */
size_t residence_bytes(const struct computation *computation)
{
    if (computation->program.instructions == 0 || computation->native != OP_LOAD)
        return 0;
    size_t bytes = roundup(sizeof computation->program, ALIGNMENT);
    for (int i = 0; i < computation->arrays; i++)
        bytes += roundup(resident_bytes(&computation->array[i]), ALIGNMENT);
    return bytes;
}

/* Sets `*place` to where the bytes go, and moves `*next` past them. */
static bool send(struct uploader *uploader, const void *data, size_t bytes, char **next,
                 void **place, struct error *error)
{
    *place = uploader->to = *next;
    *next += roundup(bytes, ALIGNMENT);
    return uploader_copy(uploader, data, bytes, error) && uploader_flush(uploader, error);
}

static bool send_all(struct residence *residence, const struct computation *computation,
                     struct uploader *uploader, struct error *error)
{
    char *next = residence->memory.data;
    void *program;
    bool ok =
        send(uploader, &computation->program, sizeof computation->program, &next, &program, error);
    residence->places.program = program;
    for (int i = 0; ok && i < computation->arrays; i++)
        ok = send(uploader, computation->array[i].held, resident_bytes(&computation->array[i]),
                  &next, &residence->places.array[i], error);
    return ok && uploader_drain(uploader, error);
}

bool residence_open(struct residence *residence, const struct backend *backend,
                    const struct computation *computation, struct error *error)
{
    struct buffer staging = {0};
    struct phases ignored = {{0}};
    *residence = (struct residence){.backend = backend};
    if (!backend->is_device || residence_bytes(computation) == 0)
        return true;
    if (!buffer_open(&staging, STAGING_BYTES, error))
        return false;
    struct uploader uploader = {backend, &ignored, staging.data, staging.bytes, .halves = 1};
    const bool pinned = backend->pin(&staging, error);
    bool ok = pinned && backend->open_event(false, uploader.copied, error) &&
              backend->open_memory(&residence->memory, residence_bytes(computation), error) &&
              send_all(residence, computation, &uploader, error);
    if (*uploader.copied)
        backend->close_event(*uploader.copied);
    if (pinned)
        backend->unpin(&staging);
    buffer_close(&staging);
    return ok;
}

void residence_close(struct residence *residence)
{
    if (residence->memory.data)
        residence->backend->close_memory(&residence->memory);
}
