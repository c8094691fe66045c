/* What the axes of inputs mean: their roles, and their coordinates as cf/axis_values.h takes them.
 */
#pragma once

#include "src/array/coordinate.h"
#include "src/array/input.h"
#include "src/cf/axis_values.h"

/* From an axis's times, its coordinate, or else its name. */
enum role axis_role(struct input *input, int axis);

/* A line of values in a file: times that are in memory, or what a view with one axis sees of a
 * variable. */
struct axis_line {
    const struct times *times;
    const struct coordinate *variable; /* if there are no times */
    struct view view;
    enum role role;
};

/* Of a variable that has one axis, or is rows of characters. */
struct axis_line axis_line_of(const struct coordinate *variable, struct pick pick, enum role role);
struct axis_line axis_line_of_times(const struct times *times, struct pick pick);

/* False if the variable is too short for the view. */
bool axis_line_is_whole(const struct axis_line *line);

/* Reads `count` values from position `first` on. Free the coordinate after a failure too. */
bool axis_line_read(const struct axis_line *line, uint64_t first, uint64_t count,
                    struct axis_values *coordinate, struct error *error);

/* For two of one length, as axis_values_differ, but in bounded memory. One that cannot be read
 * differs from any. */
char *axis_lines_differ(const struct axis_line *a, const struct axis_line *b);

/* As axis_values_reorder. It takes some 100 bytes for each position, so keep to this length. */
enum { MAX_REORDERED = 1 << 21 };

bool axis_lines_reorder(const struct axis_line *a, const struct axis_line *b, uint64_t *position);

/* By the names that a query takes, for a variable that is not yet an input. With `is_grouped`, any
 * name of its times counts. */
bool variable_has_axis(struct variable *variable, const char *word, bool is_grouped);
