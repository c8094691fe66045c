#include "src/diff/contents.h"

#include "src/format/attribute.h"
#include "src/format/file.h"

#include <sys/param.h>

static bool shapes_agree(const struct box *a, const struct box *b, struct error *error)
{
    if (!box_equal(a, b))
        error_set(error, STATUS_DIFFERENT, "the shapes differ: %s and %s", box_describe(a).text,
                  box_describe(b).text);
    return box_equal(a, b);
}

static bool types_agree(const struct values *a, const struct values *b, struct error *error)
{
    const bool agree = values_suit(a, b);
    if (!agree)
        error_set(error, STATUS_DIFFERENT, "the types differ");
    return agree;
}

/* The piece must come after those that have been taken, in row-major order. */
static void take_piece(const struct values *a, const struct values *b, const struct box *piece,
                       struct tolerance tolerance, struct value_tally *tally)
{
    const uint64_t count = box_count(piece);
    struct phrase shown[2];
    tally->count += count;
    for (uint64_t i = 0; i < count; i++) {
        if (values_equal((const struct values *[]){a, b}, (uint64_t[]){i, i}, tolerance, shown) ||
            tally->different++ > 0)
            continue;
        memcpy(tally->shown, shown, sizeof shown);
        tally->first = *piece;
        uint64_t rest = i;
        for (int d = piece->ndim - 1; d >= 0; rest /= piece->size[d--])
            tally->first.start[d] += rest % piece->size[d];
    }
}

static bool compare_piece(struct variable *const dataset[2], const struct box *piece,
                          struct tolerance tolerance, struct value_tally *tally,
                          struct error *error)
{
    struct values values[2] = {0};
    bool ok = true;
    for (int side = 0; ok && side < 2; side++)
        ok = dataset[side]->file->format->read_values(dataset[side], piece, &values[side], error);
    ok = ok && types_agree(&values[0], &values[1], error);
    if (ok)
        take_piece(&values[0], &values[1], piece, tolerance, tally);
    values_free(&values[0]);
    values_free(&values[1]);
    return ok;
}

bool contents_compare_datasets(struct variable *const dataset[2], struct tolerance tolerance,
                               struct value_tally *tally, struct error *error)
{
    const struct box *shape = &dataset[0]->layout.shape;
    const struct grid pieces = grid_of_slabs(
        shape, MAX(variable_piece_elements(dataset[0]), variable_piece_elements(dataset[1])));
    *tally = (struct value_tally){0};
    /* An empty box shows the types. */
    bool ok = compare_piece(dataset, &(struct box){.ndim = 1}, tolerance, tally, error) &&
              shapes_agree(shape, &dataset[1]->layout.shape, error);
    for (uint64_t i = 0; ok && i < pieces.count; i++) {
        const struct box piece = grid_box(&pieces, i);
        ok = compare_piece(dataset, &piece, tolerance, tally, error);
    }
    return ok;
}

static struct box shape_of(const struct attribute *attribute)
{
    return box_count(&attribute->shape) == 1 ? (struct box){0} : attribute->shape;
}

bool contents_compare_attributes(struct variable *const owner[2], const char *name,
                                 struct tolerance tolerance, struct value_tally *tally,
                                 struct error *error)
{
    const struct attribute *a = attribute_read(owner[0], name, error),
                           *b = a ? attribute_read(owner[1], name, error) : NULL;
    *tally = (struct value_tally){0};
    if (!b || !types_agree(&a->values, &b->values, error))
        return false;
    const struct box shape[2] = {shape_of(a), shape_of(b)};
    if (!shapes_agree(&shape[0], &shape[1], error))
        return false;
    take_piece(&a->values, &b->values, shape, tolerance, tally);
    return true;
}
