/* Comparing the attributes of two objects. docs/comparing.md lists those that are left out. */
#pragma once

#include "src/diff/objects.h"

/* `by_job` says that a job compares the two objects' values, and so applies some attributes. */
bool attributes_compare(const struct object_pair *pair, bool by_job, struct error *error);
