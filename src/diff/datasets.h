/* Comparing two datasets, with their dimensions and attributes. */
#pragma once

#include "src/diff/objects.h"

/* Arrays of plain numbers, and such fields of compounds, are only listed, for a job to compare. */
bool datasets_compare(const struct object_pair *pair, struct error *error);
