/* The text of a histogram. */
#pragma once

#include "src/core/json.h"

/* A row for each bin, with a bar if it has any value. */
void bars_print(const json *edges, const json *counts);
