/* A study's figure, drawn by gnuplot. */
#ifndef CUDIST_PLOT_H
#define CUDIST_PLOT_H

#include "src/core/json.h"
#include "src/storage/draft.h"

/* Checks the name and gnuplot, and creates the draft, so that no study is run in vain. */
bool plot_prepare(const char *path, bool replace, struct draft *draft, struct error *error);

/* Leaves the figure of a record with points in the draft, synced. */
bool plot_draw(const json *record, const char *path, const struct draft *draft,
               struct error *error);

#endif
