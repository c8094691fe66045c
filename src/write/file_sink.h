/* A sink that adds a stage's variables to the job's output file. */
#pragma once

#include "src/core/error.h"
#include "src/write/output.h"
#include "src/write/sink.h"

/* Collective. It creates the file if no earlier stage has. Only rank 0 needs the provenance. Close
 * the sink after a failure too. */
bool file_sink_open(struct sink **sink, const struct sink_terms *terms, struct output *output,
                    const struct provenance *provenance, struct error *error);

/* Where the first variable starts in the file, if it is contiguous. */
uint64_t file_sink_offset(const struct sink *sink);
