/* Many files as one array. docs/series.md has the rules. */
#pragma once

#include "src/array/input.h"

/* Collective, for an input that is open. Makes it a series if it has several files, is to be
 * stacked, or is shorter than one of its dimensions. `guide` is as in input_join. */
bool series_open(struct input *input, const struct input *guide, const struct team *team,
                 struct error *error);
void series_free(struct series *series);

/* True if both are series that have the same parts of the same files in the same order. */
bool series_run_alike(const struct input *a, const struct input *b);
