/* What the steps of a copy have in common. Every rank comes to the same. */
#pragma once

#include "src/job/copy/cuts.h"
#include "src/job/job.h"
#include "src/write/coordinate_copy.h"

/* What becomes of one array. */
struct form {
    enum {
        BY_NOTHING,   /* it has no elements that were ever written */
        BY_STAGE,     /* numbers, on all ranks */
        BY_CHUNKS,    /* the rest are rank 0's alone: its chunks as they are stored, */
        BY_ELEMENTS,  /* elements of any type, through libhdf5, */
        BY_COORDINATE /* or a coordinate that is joined or moved, or text of another format */
    } way;
    struct view view; /* of the input, which may have a new first axis */
    bool is_stacked, is_cut;
    bool is_input; /* it was opened as any job's input is, with all its files */
    bool unpacks;  /* the copy has the input's values, and not its elements */
    bool is_raw;   /* its attributes need not be understood */
    struct coordinate_copy *coordinate;
    struct variable *held; /* for that, or null */

    struct layout layout; /* of the copy */
    bool keeps_type, keeps_filters, keeps_chunks;
    struct box
        decoded_chunk; /* of the input; without axes if reading a part of one costs no more */
    struct encoding encoding; /* of the copy, if it is unpacked or rounded */
    struct valid_range valid;
    int kept_bits;
    const char *lost; /* attributes that no longer hold */
};

struct copy {
    struct job *job;
    struct request request; /* whose operands name no dataset */
    struct file_set files;
    bool has_chosen; /* variables, rather than the whole file */
    struct items items;
    struct cuts cuts;
    struct form **form; /* for each item; null unless it is an array */
    struct dependencies inputs;
};

static inline const struct team *copy_team(const struct copy *copy)
{
    return copy->job->resources.context->team;
}

/* True if any array has other elements than in the first file. */
static inline bool copy_is_cut(const struct copy *copy)
{
    return copy->cuts.series || copy->request.selection.slice.items > 0 ||
           copy->request.selection.by_value;
}

/* The request of a stage that gives an array in its form. */
static inline struct request copy_request(const struct copy *copy, const char *path,
                                          const struct form *form)
{
    struct request request = request_for_variable(&copy->request, path);
    request.stage.guide = copy->cuts.series;
    request.reading.raw = form->is_raw;
    request.reading.keeps_elements = !form->unpacks;
    return request;
}
