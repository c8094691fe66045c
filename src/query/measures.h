/* The names `area` and `duration`. Each stands for a use of a variable that has the grid or the
 * times, with its other axes left out. That use is matched, aligned and selected from as any other,
 * but its values come from the coordinates. */
#pragma once

#include "src/query/arrays.h"
#include "src/query/scope.h"

/* Collective. What a name measures, unless it is bound or a variable. */
enum measure measure_named(const struct scope *scope, const struct syntax *node);

/* Collective, once the other names are resolved. Sets the input that has the grid or the times. If
 * its cell_measures names a variable, it sets that, and makes `*measure` none. */
bool measure_find_input(struct scope *scope, const struct syntax *node, enum measure *measure,
                        int *input, struct error *error);

/* Once the input is joined: gives the node the index that leaves out the other axes. */
bool measure_index(struct input *input, enum measure measure, struct syntax *node,
                   struct error *error);

/* For what a use picks along its times, latitudes or longitudes: the durations, or areas_widths. */
bool measure_extents(const struct use *use, int own, double *extent, struct error *error);

/* For a use of a settled domain: computes and holds the values. */
bool measure_load(struct arrays *arrays, struct graph *graph, const struct use *use,
                  struct value *value, struct error *error);
