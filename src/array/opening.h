/* The steps by which an input becomes ready to be read. Start from a zeroed input, and close it
 * after a failure too. */
#pragma once

#include "src/array/input.h"
#include "src/array/operand.h"
#include "src/core/box.h"
#include "src/format/file.h"

struct input_request {
    const struct file_set *files;
    const char *dataset; /* null for the only one */
    bool by_name;
    const struct input_options *options;
    struct open_files *open_files;
    size_t budget; /* the rank's memory */
};

/* Collective. Opens its first dataset. */
bool input_open(struct input *input, const struct team *team, const struct input_request *request,
                struct error *error);

/* Collective. Joins its files, which gives it its shape. `guide` is null, or an input of the same
 * files that has been joined, and that this one is to follow if it has no times of its own. */
bool input_join(struct input *input, const struct input *guide, const struct team *team,
                struct error *error);

/* Finds the encoding of a region, and what reading it takes. */
bool input_survey(struct input *input, const struct box *region, struct error *error);

/* Gets ready to read the region, and adds what that keeps in memory to `needs`. It may take
 * `index_limit` for the places of chunks. */
void input_prepare(struct input *input, size_t index_limit);
void input_close(struct input *input);
