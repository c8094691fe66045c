#include "src/backend/residence.h"

#include "src/backend/layer.h"
#include "src/backend/uploader.h"

enum { PLACE_OF_TABLE = MAX_ARRAYS, PLACE_OF_PROGRAM, PLACES };

/* Gives their size. A native operation needs no program. */
static size_t lay_out(const struct computation *computation, struct layer layer,
                      struct upload uploads[PLACES])
{
    const bool has_program =
        computation->program.instructions > 0 && computation->native == OP_LOAD;
    memset(uploads, 0, PLACES * sizeof *uploads);
    for (int i = 0; i < computation->arrays; i++)
        uploads[i] = (struct upload){NULL, computation->array[i].held,
                                     array_held_bytes(&computation->array[i])};
    uploads[PLACE_OF_TABLE] =
        (struct upload){NULL, computation->map.table.data, computation->map.table.bytes};
    uploads[PLACE_OF_PROGRAM] =
        (struct upload){NULL, &computation->program, has_program ? sizeof computation->program : 0};
    for (int i = 0; i < PLACES; i++)
        uploads[i].to = layer_reserve(&layer, uploads[i].bytes);
    return layer.end;
}

size_t residence_bytes(const struct computation *computation)
{
    struct upload uploads[PLACES];
    return lay_out(computation, (struct layer){0}, uploads);
}

bool residence_open(struct residence *residence, const struct backend *backend,
                    const struct computation *computation, struct error *error)
{
    struct upload uploads[PLACES];
    *residence = (struct residence){.backend = backend};
    if (!backend->is_device || residence_bytes(computation) == 0)
        return true;
    if (!backend->open_memory(backend, &residence->memory, residence_bytes(computation), error))
        return false;
    lay_out(computation, (struct layer){residence->memory.data, 0}, uploads);
    for (int i = 0; i < computation->arrays; i++) {
        const struct array *array = &computation->array[i];
        residence->addresses.array[i] = uploads[i].to;
        residence->held[i] =
            (struct device_array){uploads[i].to, array->held_box, dtype_size(array->type)};
        if (array->held && !array_is_resident(array))
            residence->addresses.gathered[i] = &residence->held[i];
    }
    residence->addresses.map_table = uploads[PLACE_OF_TABLE].to;
    residence->addresses.program = uploads[PLACE_OF_PROGRAM].to;
    return upload_now(backend, uploads, PLACES, error);
}

void residence_close(struct residence *residence)
{
    if (residence->memory.data)
        residence->backend->close_memory(residence->backend, &residence->memory);
}
