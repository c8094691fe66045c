/* --vars: a stage for each of several variables. Both functions are collective. */
#pragma once

#include "src/core/error.h"
#include "src/job/job.h"

/* Adds the paths of those that the request means. */
bool variables_list(struct job *job, const struct request *request, struct text_list *paths,
                    struct error *error);

bool variables_run(struct job *job, struct error *error);
