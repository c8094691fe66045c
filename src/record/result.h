/* The part of a stage's record that has the same bits however it was run. */
#pragma once

#include "src/core/json.h"
#include "src/job/stage.h"

/* What says where a result's figures and cells lie. The caller owns each, and any may be null. */
struct result_notes {
    json *positions, *labels, *coordinates;
};

/* Puts the figures into the map `result`. */
struct result_notes record_result(json *result, const struct stage *stage);
