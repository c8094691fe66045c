/* A copy of a series takes from its first file whatever is not joined. The other files must then
 * have nothing else, which would be lost. */
#pragma once

#include "src/job/copy/state.h"

/* Collective. */
bool others_check(const struct copy *copy, struct error *error);
