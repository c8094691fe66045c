/* What a user should know of a stage whose result is right all the same. */
#ifndef CUDIST_JOB_WARNINGS_H
#define CUDIST_JOB_WARNINGS_H

#include "src/job/stage.h"

/* Adds those that the list lacks. */
void warnings_of_stage(const struct stage *stage, struct text_list *warnings);

#endif
