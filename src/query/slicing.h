/* --slice: selecting from the domain by index. */
#pragma once

#include "src/query/domain.h"

/* It passes over the items for the `replaced` axes. */
bool slicing_apply(struct domain *domain, const struct slice *slice, axis_mask replaced,
                   struct error *error);
