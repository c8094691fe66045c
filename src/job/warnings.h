/* What a user should know of a stage whose result is right all the same. */
#pragma once

#include "src/job/stage.h"

/* Adds those that the list lacks. */
void warnings_of_stage(const struct stage *stage, struct text_list *warnings);
