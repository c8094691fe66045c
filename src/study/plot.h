/* A study's figure, drawn by gnuplot. */
#ifndef CUDIST_PLOT_H
#define CUDIST_PLOT_H

#include "src/core/json.h"
#include "src/storage/temp_file.h"

/* Checks the name and gnuplot, and creates the temporary file, so that no study is run in vain. */
bool plot_prepare(const char *path, bool replace, struct temp_file *temp_file, struct error *error);

/* Leaves the figure of a record with points in the temporary file, synced. */
bool plot_draw(const json *record, const char *path, const struct temp_file *temp_file,
               struct error *error);

#endif
