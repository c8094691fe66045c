/* The record of `cudist ls`: what a file holds, and for several files the period of each. */
#pragma once

#include "src/core/error.h"
#include "src/core/json.h"
#include "src/core/text.h"

/* `pattern` is null, or chooses datasets and groups by their paths. */
bool record_listing(json *record, const struct text_list *files, const char *pattern,
                    struct error *error);
