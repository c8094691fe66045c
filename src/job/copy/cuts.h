/* How --slice, --sel and the joining of a series cut a file's dimensions. Every variable that lies
 * along a dimension is cut in the same way, so that the copy stays one dataset.
 *
 * The cuts are found through guides: variables that are opened and selected from as any job's would
 * be. */
#pragma once

#include "src/job/copy/items.h"
#include "src/job/job.h"

struct cut {
    struct pick pick;
    uint64_t length;                     /* of the dimension, once it is joined */
    const struct longitudes *longitudes; /* that its own are brought into, or null */
    const struct input *guide;
    bool is_joined, is_selected, is_of_time;
};

struct cuts {
    struct guide *guides;
    const struct input
        *series;      /* the guide that says how the files are joined, or null for one file */
    struct cut stack; /* of the new first axis, if they are stacked */
    struct map by_dimension;
};

/* Collective. Sets only `series`, from the items of the file that is listed first. Start from
 * zeroed cuts, and free them after a failure too. */
bool cuts_join(struct cuts *cuts, const struct items *items, const struct request *request,
               struct stage_resources *resources, struct error *error);

/* Collective. Finds the rest, from the items of the file that starts any series. */
bool cuts_select(struct cuts *cuts, const struct items *items, const struct request *request,
                 struct job *job, struct error *error);
void cuts_free(struct cuts *cuts);

/* Null for an axis that stays as it is. */
const struct cut *cuts_along(const struct cuts *cuts, struct variable *variable, int axis);

/* True for a variable with axes of which none has a name. An index can select from it only by
 * position. */
bool lacks_dimensions(struct variable *variable);

/* The request of a stage that gives one variable of the copy's input unchanged. */
struct request request_for_variable(const struct request *request, const char *path);
