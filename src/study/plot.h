/* Figures, drawn by gnuplot. */
#pragma once

#include "src/core/json.h"
#include "src/write/temp_file.h"

#include <stdio.h>

/* Checks the name and gnuplot, and creates the temporary file, so that no work is done in vain. */
bool plot_prepare(const char *path, bool replace, struct temp_file *temp_file, struct error *error);

/* Each writes the commands for a record: one with points, or that of a histogram. */
typedef void plot_figure(FILE *script, const json *record);
plot_figure plot_curve, plot_histogram;

/* For those: sets gnuplot's variable `heading` to the record's command and arrays, and the note. */
void plot_heading(FILE *script, const json *record, const char *note);

/* Leaves the figure in the temporary file, synced. */
bool plot_draw(plot_figure *figure, const json *record, const char *path,
               const struct temp_file *temp_file, struct error *error);
