/* Which axis of the domain each axis of a use stands for. */
#pragma once

#include "src/query/domain.h"

/* Gives the domain its axes. They match by name, then by role, and the rest by NumPy's rule, from
 * the last. Only a length of 1 at this point is broadcast; other lengths may still differ. It fails
 * where that rule would pair axes that mean different things, or would have to guess. */
bool matching_apply(struct domain *domain, struct error *error);
