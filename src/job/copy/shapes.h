/* Which elements of an array a copy has, and in which type. */
#pragma once

#include "src/job/copy/state.h"

/* Collective. Sets the form's view, its type and shape, and any way that those demand; otherwise
 * that is BY_ELEMENTS. */
bool shapes_find(struct copy *copy, const struct item *item, struct variable *variable,
                 struct form *form, struct error *error);

/* Fails if --slice goes by position where positions mean different things in different arrays. */
bool shapes_check_slice(const struct copy *copy, struct error *error);
