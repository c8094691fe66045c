/* Where an output came from, as far as its metadata follows from that. */
#pragma once

#include "src/array/input.h"
#include "src/cf/axis_values.h"

#include <stdlib.h>

/* The coordinate of an axis that was reduced or mapped, or whose dates were text. It has values,
 * keys or labels, or else there is none. */
struct new_coordinate {
    const double *value;
    const double *bounds; /* two for each value, or null */
    /* One of these three says what the values are. */
    const struct times *times; /* whose units they have */
    struct variable *like;     /* whose attributes they have */
    enum role role;            /* latitudes or longitudes */
    bool is_float32;
    const int64_t *key;
    const char *const *label;
};

static inline void new_coordinate_free(const struct new_coordinate *coordinate)
{
    free((void *)coordinate->value);
    free((void *)coordinate->bounds);
    free((void *)coordinate->key);
    free((void *)coordinate->label);
}

/* A new grid that is not rectilinear. Pairs of arrays are its latitudes and longitudes. */
struct new_grid {
    struct box shape; /* has no axes if there is none */
    int axis[2];      /* the provenance's, for each of those */
    const double *centre[2], *corner[2];
    uint64_t corners; /* of each cell; may be 0 */
};

/* One of the axes that the inputs are seen on. */
struct provenance_axis {
    const char *name;          /* in the output; may be null */
    const struct input *input; /* that has its coordinate */
    const struct view *view;   /* of that */
    bool reduced;
    bool dropped;    /* the output lacks it */
    uint64_t length; /* in the output */
    struct new_coordinate coordinate;
    const struct longitudes *longitudes; /* that its own are to be brought into, or null */
    bool is_mapped; /* its cells are a map's targets, and their coordinate is borrowed */
};

struct provenance {
    const char *command_line;
    int inputs;
    const struct input *input;

    /* The input whose auxiliary coordinates and attributes are kept, or null. */
    const struct input *primary;
    const struct view *view;
    axis_mask fixed; /* its axes at whose one index the whole result lies */

    /* A new first axis of the output, for quantiles or bins, unless it has no name. */
    struct provenance_layers {
        const char *name;
        uint64_t count;
        double *value, *bounds; /* two for each value, or null */
        char *units;            /* or null */
    } layers;

    int ndim;
    struct provenance_axis axis[MAX_NDIM];
    bool is_regridded;
    struct new_grid grid;
    const struct text_list *results; /* sorted: the paths of what other stages give the file */
    bool results_are_fields; /* each is still the quantity that its name says, as a mean is */
};
