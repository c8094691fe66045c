#include "src/backend/residence.h"

#include "src/backend/uploader.h"

#include <sys/param.h>

static size_t resident_bytes(const struct array *array)
{
    return array_is_resident(array) ? array_held_bytes(array) : 0;
}

/* A native operation needs no program. */
size_t residence_bytes(const struct computation *computation)
{
    if (computation->program.instructions == 0 || computation->native != OP_LOAD)
        return 0;
    size_t bytes = roundup(sizeof computation->program, PLACE_ALIGNMENT);
    for (int i = 0; i < computation->arrays; i++)
        bytes += roundup(resident_bytes(&computation->array[i]), PLACE_ALIGNMENT);
    return bytes;
}

bool residence_open(struct residence *residence, const struct backend *backend,
                    const struct computation *computation, struct error *error)
{
    struct upload uploads[1 + MAX_ARRAYS];
    *residence = (struct residence){.backend = backend};
    if (!backend->is_device || residence_bytes(computation) == 0)
        return true;
    if (!backend->open_memory(backend, &residence->memory, residence_bytes(computation), error))
        return false;
    uploads[0] =
        (struct upload){residence->memory.data, &computation->program, sizeof computation->program};
    residence->addresses.program = residence->memory.data;
    for (int i = 0; i < computation->arrays; i++) {
        residence->addresses.array[i] =
            (char *)uploads[i].to + roundup(uploads[i].bytes, PLACE_ALIGNMENT);
        uploads[i + 1] = (struct upload){residence->addresses.array[i], computation->array[i].held,
                                         resident_bytes(&computation->array[i])};
    }
    return upload_now(backend, uploads, 1 + computation->arrays, error);
}

void residence_close(struct residence *residence)
{
    if (residence->memory.data)
        residence->backend->close_memory(residence->backend, &residence->memory);
}
