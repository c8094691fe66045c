/* The times that the files of a stack have in common. */
#pragma once

#include "src/array/headers.h"
#include "src/array/timeline.h"
#include "src/core/error.h"

/* Gives a segment for each file, or none if all have the same times. */
bool shared_times_find(const struct header *headers, const struct text_list *paths,
                       struct timeline *timeline, struct shared_times *shared, struct error *error);
