/* The record of `cudist ls`: what a file holds, and for several files the period of each. */
#pragma once

#include "src/core/error.h"
#include "src/core/json.h"
#include "src/query/request.h"

/* Collective. Of several files it lists the first, and the period of each. Several operands are
 * what a shell has made of a pattern. */
bool record_listing(json *record, const struct request_input *input, const struct team *team,
                    struct error *error);
