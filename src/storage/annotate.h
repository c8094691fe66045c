/* What an output says about itself: units, names, coordinates and history. */
#ifndef CUDIST_ANNOTATE_H
#define CUDIST_ANNOTATE_H

#include "kernels/common/task.h"
#include "src/storage/input.h"

/* Where an output came from. */
struct origin {
    const char *command_line;
    int inputs;
    const struct input *input;
    enum map_op map;
    bool summed;
    axis_mask reduced; /* the axes of the first input that the output lacks */
};

bool annotate(hid_t file, hid_t dataset, const struct origin *origin, struct error *error);

#endif
