/* The stages of a histogram. One that was given no range first has a stage to find it. */
#pragma once

#include "src/core/error.h"
#include "src/job/job.h"

/* Collective. */
bool histogram_run(struct job *job, struct error *error);
