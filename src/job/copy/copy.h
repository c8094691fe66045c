/* `copy`: a file or a series with all that it holds, perhaps cut, rechunked, compressed or rounded.
 * It lists the items, finds the cuts of the dimensions and the form of each array, writes the
 * skeleton, and then transfers the elements. */
#pragma once

#include "src/job/job.h"

/* Collective. */
bool copy_run(struct job *job, struct error *error);
