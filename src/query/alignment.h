/* Pairing the elements of uses along each axis by their coordinates.
 *
 * A use that has the first one's coordinates in another order gets a pick that undoes that. One
 * that has others is set apart: --sel then selects from it by its own coordinates, which may leave
 * the same ones, as when two records overlap in the years that are wanted. */
#pragma once

#include "src/query/domain.h"

/* For a domain whose axes are matched, before anything is selected. */
void alignment_begin(struct domain *domain);

/* Once it is selected from, but before it is settled. Fails with STATUS_DIFFERENT if a use still
 * has other coordinates. Lengths that differ are left for domain_settle. */
bool alignment_finish(struct domain *domain, struct error *error);
