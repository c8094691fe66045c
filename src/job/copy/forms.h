/* How each array of a copy is stored, and by which way its elements get there. */
#pragma once

#include "src/job/copy/state.h"

/* Collective. Sets the copy's forms. It fails before anything is written if an option cannot work.
 */
bool forms_find(struct copy *copy, struct error *error);
void forms_free(struct copy *copy);
