/* The variables that the CF conventions tie to another by its attributes, and what theirs say. What
 * these functions give lasts as long as the variable that they are given. */
#pragma once

#include "src/cf/role.h"
#include "src/core/text.h"
#include "src/format/format.h"

/* The variable that a name or a path in one of the owner's attributes means: beside it, or in a
 * group above. Null if there is none. */
struct variable *related_variable(struct variable *owner, const char *name);

/* The same, but it may also be a dimension without a coordinate. */
struct variable *related_dimension(struct variable *owner, const char *name);

/* The names of a variable's auxiliary coordinates. A scalar date is listed on the group instead,
 * where xarray reads it too, since CDO warns of it in a variable's list. The caller frees them. */
struct text_list related_coordinates(struct variable *variable);

/* The name of the first of those that has numbers and this role, or null. The caller frees it. */
char *related_of_role(struct variable *variable, enum role role);

/* For the bounds of a time coordinate, that coordinate. Otherwise null. */
struct variable *related_times_of_bounds(struct variable *variable);

/* Its `units`, or null. Those of date_key_units are only for CDO, and do not count. */
const char *units_of_coordinate(struct variable *variable);

/* False for a null variable. */
bool holds_dates(struct variable *variable);

/* The calendar of a variable of dates, which its file may state for all of them. Null if none does.
 */
const char *calendar_of(struct variable *variable);

/* From its attributes, and from `name`, which may be null. */
enum role role_of_variable(struct variable *variable, const char *name);
