/* The options that say which quantiles, bins, tolerances or missing values a command takes. */
#pragma once

#include "src/command/options.h"

/* Passes over other options. */
bool terms_take(struct options *options, enum option_id id, const char *text, struct error *error);

/* True for a text that has the form of a value of --valid-range. */
bool terms_is_valid_range(const char *text);

/* Once all options are read: fills in the defaults and the edges of a range. */
bool terms_complete(struct options *options, struct error *error);
