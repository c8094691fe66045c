/* What a record says of the options that change what a job computes, or how much it has to do. */
#pragma once

#include "src/core/json.h"
#include "src/query/query.h"

json *options_record(const struct query *query);
