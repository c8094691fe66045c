/* All that a group holds but its numbers, with the types of attributes kept. docs/c.md has the
 * keys. */
#pragma once

#include "src/core/error.h"
#include "src/core/json.h"

bool record_contents(json *record, const char *path, const char *group, struct error *error);
