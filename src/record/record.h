/* JSON records. docs/json.md lists the keys. Build them on rank 0. */
#pragma once

#include "src/core/error.h"
#include "src/core/json.h"
#include "src/engine/context.h"

enum { RECORD_SCHEMA = 1 };

json *record_begin(const char *command);
void record_warn(json *record, const char *format, ...) PRINTF_LIKE(2, 3);

/* Who ran: ranks, nodes, back end, threads, and the environment. */
void record_context(json *record, const struct context *context);
