/* The stages of a comparison: one for two arrays, and for two whole files one for each pair of
 * arrays of numbers that a walk through them finds. */
#pragma once

#include "src/core/error.h"
#include "src/job/job.h"

/* Collective. Sets the job's `compared`, whose `differs` is the same on every rank. */
bool comparing_run(struct job *job, struct error *error);
