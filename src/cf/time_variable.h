/* Finding and reading the variable that has a dataset's times. */
#pragma once

#include "src/cf/times.h"
#include "src/format/format.h"

/* The functions that find one set where the times are, and are false if there is none. Start from
 * zeroed times. */

/* Looks, in this order, for a coordinate of an axis, dates as text, an auxiliary coordinate, and
 * any variable of dates along an axis that suits time. The second and third also win over a
 * coordinate whose times are all 0. */
bool time_variable_find(struct variable *data, struct times *times);

/* A coordinate of the first axis that counts time from no date, as a simulation's does. */
bool time_variable_find_durations(struct variable *data, struct times *times);

/* The one date of the dataset's file, although nothing ties the two together. */
bool time_variable_find_lone(struct variable *data, struct times *times);

/* In another file of a series, the variable that stands for the one of `first`. It may have another
 * name. */
bool time_variable_find_like(struct variable *data, const struct times *first, struct times *times);

/* True if any variable beside the dataset, or in the root, holds dates. */
bool time_variable_exists_near(struct variable *data);

/* Reads what was found. Units or a calendar that cannot be read are no failure; see `has_dates`. */
bool time_variable_read(struct variable *data, struct times *times, struct error *error);
