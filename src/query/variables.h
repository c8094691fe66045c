/* --vars: the datasets that a command is run for, one after another. */
#ifndef CUDIST_VARIABLES_H
#define CUDIST_VARIABLES_H

#include "src/query/request.h"

/* Collective. `list` is "u,v" or "all". Adds their paths. */
bool variables_list(const struct request *request, const struct team *team, const char *list,
                    struct text_list *paths, struct error *error);

/* Collective. Adds the paths of the numeric datasets that are no coordinates. With `all` it adds
 * those too, and the numeric fields of compounds, and to `others` the paths of the rest. */
bool variables_of_files(const struct team *team, const struct file_set *files, bool all,
                        struct text_list *paths, struct text_list *others, struct error *error);

#endif
