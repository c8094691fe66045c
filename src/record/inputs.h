/* What a record says of the arrays that a job read and wrote. */
#pragma once

#include "src/core/json.h"
#include "src/query/query.h"

json *array_record(const struct operand *name, enum dtype type, const struct box *shape);

/* That, with how it was read, and all that makes its values other than the stored elements. */
json *input_record(const struct query *query, int number);
