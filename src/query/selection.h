/* --slice and --sel: selecting from the domain by index, and by the values of coordinates.
 *
 * An inner stage applies the items that it can, and the domain's `selected` lists them. Later
 * stages then apply those to their other inputs only. */
#pragma once

#include "src/query/domain.h"
#include "src/query/request.h"

/* For a domain whose alignment has begun. It fails if it leaves nothing, or leaves times that only
 * some files of a stack have. */
bool selection_apply(struct domain *domain, const struct request_selection *selection,
                     struct error *error);

/* The items of a text such as "lat=30:60,level=[850,500]", which may be null. */
struct text_list selection_items(const char *text);

/* What an item selects by: "time" of "time=2001" or "time.month=6". The caller frees it. */
char *selection_coordinate(const char *item);
