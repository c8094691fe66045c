/* --vars: the datasets that a command is run for, one after another. */
#ifndef CUDIST_VARIABLES_H
#define CUDIST_VARIABLES_H

#include "src/query/request.h"

/* Collective. `list` is "u,v" or "all". Adds their paths. */
bool variables_list(const struct request *request, const struct team *team, const char *list,
                    struct text_list *paths, struct error *error);

#endif
