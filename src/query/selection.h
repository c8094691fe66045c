/* --sel: selecting from the domain by the values of coordinates. */
#pragma once

#include "src/query/domain.h"

/* For a domain whose alignment has begun. `text` is null, or as in
 * "lat=30:60,level=500,time=2001:2003-06". The first use that has a coordinate chooses the
 * positions, and the others take the same, unless the alignment has set them apart.
 *
 * It fails if it leaves nothing, or leaves times that only some files of a stack have. */
bool selection_apply(struct domain *domain, const char *text, struct error *error);
