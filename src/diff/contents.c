#include "src/diff/contents.h"

#include "src/core/memory.h"
#include "src/storage/dataset_reader.h"

#include <stdlib.h>
#include <sys/param.h>

static bool shapes_agree(const struct box *a, const struct box *b, struct error *error)
{
    if (!box_equal(a, b))
        error_set(error, STATUS_DIFFERENT, "the shapes differ: %s and %s", box_describe(a).text,
                  box_describe(b).text);
    return box_equal(a, b);
}

/* The piece must come after those that have been taken, in row-major order. */
static void take_piece(const struct type_pair *pair, const struct value_terms *terms,
                       const struct box *piece, const struct buffer data[2],
                       struct value_tally *tally)
{
    const uint64_t count = box_count(piece);
    struct phrase shown[2];
    tally->count += count;
    for (uint64_t i = 0; i < count; i++) {
        const void *const value[2] = {(char *)data[0].data + i * pair->size[0],
                                      (char *)data[1].data + i * pair->size[1]};
        if (values_equal(pair, terms, value, shown) || tally->different++ > 0)
            continue;
        memcpy(tally->shown, shown, sizeof shown);
        tally->first = *piece;
        uint64_t rest = i;
        for (int d = piece->ndim - 1; d >= 0; rest /= piece->size[d--])
            tally->first.start[d] += rest % piece->size[d];
    }
}

/* Frees the strings and lists that the library has allocated, and leaves no pointer to them. */
static void reclaim(hid_t type, const struct box *piece, const struct buffer *data)
{
    if (!data->data)
        return;
    hid_t space = h5_space(piece, piece);
    H5Treclaim(type, space, H5P_DEFAULT, data->data);
    h5_close(space);
    memset(data->data, 0, data->bytes);
}

static hid_t type_to_read(hid_t dataset, const char *field)
{
    hid_t whole = H5Dget_type(dataset);
    if (!field)
        return whole;
    hid_t member = H5Tget_member_type(whole, H5Tget_member_index(whole, field)),
          alone = H5Tcreate(H5T_COMPOUND, H5Tget_size(member));
    H5Tinsert(alone, field, 0, member);
    h5_close(member);
    h5_close(whole);
    return alone;
}

bool contents_compare_datasets(const struct dataset dataset[2], const char *field,
                               const struct value_terms *terms, struct value_tally *tally,
                               struct error *error)
{
    const struct box *shape = &dataset[0].layout.shape;
    struct type_pair pair;
    struct buffer data[2] = {{0}};
    *tally = (struct value_tally){0};
    bool ok = type_pair_open(
                  &pair,
                  (hid_t[]){type_to_read(dataset[0].id, field), type_to_read(dataset[1].id, field)},
                  error) &&
              shapes_agree(shape, &dataset[1].layout.shape, error);
    const struct grid pieces = grid_of_slabs(
        shape, MAX(MIB / MAX(MAX(pair.size[0], pair.size[1]), 1),
                   MAX(box_count(&dataset[0].layout.chunk), box_count(&dataset[1].layout.chunk))));
    for (int side = 0; ok && side < 2; side++)
        ok = (dataset[side].layout.storage != STORAGE_VIRTUAL ||
              FAIL(error, "cudist reads only numbers from a virtual dataset")) &&
             buffer_open(&data[side], box_count(&pieces.first) * pair.size[side], error);
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        for (int side = 0; ok && side < 2; side++)
            ok = dataset_read_as(&dataset[side], pair.type[side], &piece, data[side].data, error);
        if (ok)
            take_piece(&pair, terms, &piece, data, tally);
        for (int side = 0; side < 2 && !pair.equal_bytes_suffice; side++)
            reclaim(pair.type[side], &piece, &data[side]);
    }
    buffer_close(&data[0]);
    buffer_close(&data[1]);
    type_pair_close(&pair);
    return ok;
}

static struct box shape_of_attribute(hid_t attribute)
{
    hid_t space = H5Aget_space(attribute);
    const struct box shape = h5_shape(space);
    h5_close(space);
    return box_count(&shape) == 1 ? (struct box){0} : shape;
}

bool contents_compare_attributes(const char *name, const struct value_terms *terms,
                                 struct value_tally *tally, struct error *error)
{
    const hid_t id[2] = {H5Aopen(terms->owner[0], name, H5P_DEFAULT),
                         H5Aopen(terms->owner[1], name, H5P_DEFAULT)};
    const struct box shape[2] = {shape_of_attribute(id[0]), shape_of_attribute(id[1])};
    struct type_pair pair;
    struct buffer data[2] = {{0}};
    *tally = (struct value_tally){0};
    bool ok = type_pair_open(&pair, (hid_t[]){H5Aget_type(id[0]), H5Aget_type(id[1])}, error) &&
              shapes_agree(&shape[0], &shape[1], error);
    for (int side = 0; ok && side < 2 && box_count(shape) > 0; side++)
        ok =
            buffer_open(&data[side], saturated_product(box_count(shape), pair.size[side]), error) &&
            (H5Aread(id[side], pair.type[side], data[side].data) >= 0 ||
             FAIL_H5(error, "cannot read it"));
    if (ok)
        take_piece(&pair, terms, shape, data, tally);
    for (int side = 0; side < 2; side++) {
        reclaim(pair.type[side], shape, &data[side]);
        buffer_close(&data[side]);
        h5_close(id[side]);
    }
    type_pair_close(&pair);
    return ok;
}
