/* The arrays that a job's graph loads, and the values that their elements stand for. */
#pragma once

#include "src/array/reader.h"
#include "src/backend/computation.h"
#include "src/expr/graph.h"
#include "src/query/domain.h"

struct array_source {
    enum { SOURCE_ELEMENTS, SOURCE_INDICES, SOURCE_COMPUTED, SOURCE_CONSTANTS } kind;
    struct input *input; /* null if it is computed */
    struct encoding encoding;
    struct array array;
    struct buffer held;
    enum part_constant constant; /* that SOURCE_CONSTANTS has */
    struct feed *feed; /* that SOURCE_ELEMENTS come from, if the input's file lacks them */
};

/* True if each tile reads its own part of an input's elements. */
static inline bool array_source_is_read(const struct array_source *source)
{
    return source->kind == SOURCE_ELEMENTS && !source->array.held;
}

struct arrays {
    struct array_source *source;
    int count;
    struct box shape; /* of the domain */
    size_t room;      /* left for holding */
};

/* What a use loads. */
struct loaded {
    struct value element, value; /* as stored, and unpacked */
    struct encoding encoding;    /* of the element */
    int array;                   /* that the elements are as they stand, or NO_ARRAY */
    struct value scale, offset;  /* if the input is packed */
};

/* Surveys the inputs and says what each use loads, unless it is a measure. `budget` is the rank's
 * memory, and `room` what may be held of it. Start from zeroed arrays, and close them after a
 * failure too. */
bool arrays_open(struct arrays *arrays, const struct domain *domain, size_t budget, size_t room,
                 struct graph *graph, struct loaded *loaded, struct error *error);
void arrays_close(struct arrays *arrays);

/* A new array that is held, with the domain's lengths along `axes`. Negative if there is no room.
 */
int arrays_add_computed(struct arrays *arrays, const struct encoding *encoding, axis_mask axes);
void arrays_remove_last(struct arrays *arrays);

/* The same for values that come of coordinates. Gives the elements for the caller to fill in, or
 * null. */
double *arrays_hold_doubles(struct arrays *arrays, struct graph *graph, axis_mask axes,
                            struct value *value, struct error *error);

/* Each element's index along one of a use's own axes, in the whole of its input. */
struct value arrays_load_indices(struct arrays *arrays, struct graph *graph, const struct use *use,
                                 int own);

/* Reads a box of the source's input, of its parts' constants or of its indices. */
bool array_source_read(const struct array_source *source, struct reader *reader,
                       const struct box *box, void *data, struct error *error);
