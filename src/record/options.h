/* What a record says of the options that change what a job computes, or how much it has to do. */
#ifndef CUDIST_RECORD_OPTIONS_H
#define CUDIST_RECORD_OPTIONS_H

#include "src/core/json.h"
#include "src/query/query.h"

json *options_record(const struct query *query);

#endif
