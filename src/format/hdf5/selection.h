/* Sets of elements of any form, for the mappings of a virtual dataset that are not boxes. While
 * workers run, call these between selections_begin and selections_end. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/format/format.h"
#include "src/format/mapping.h"

void selections_begin(void);
void selections_end(void);

/* `part` of an array that is stored as `outer`. */
selection selection_of_box(const struct box *outer, const struct box *part);
void selection_close(selection elements);
uint64_t selection_count(selection elements);

/* `wanted` selects elements of a mapping's array, which go to those that `in_memory` selects. Gives
 * the ones that the mapping has, in its source and in memory. Close both after a failure too. */
bool selection_follow(const struct mapping *mapping, selection wanted, selection in_memory,
                      selection *from, selection *to, struct error *error);
bool selection_fill(enum dtype type, uint64_t bits, selection elements, void *data,
                    struct error *error);
bool selection_read(const struct variable *source, enum dtype type, selection from, selection to,
                    void *data, struct error *error);
