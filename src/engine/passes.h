/* The two ways through a pipeline. Both are collective, and leave the pipeline settled. */
#ifndef CUDIST_PASSES_H
#define CUDIST_PASSES_H

#include "src/engine/pipeline.h"

/* Every tile adds to its lane's totals, and may give a tile of the output. */
bool pass_whole(struct pipeline *pipeline, struct error *error);

/* Tiles are reduced to cells of the output. */
bool pass_along_axes(struct pipeline *pipeline, struct error *error);

#endif
