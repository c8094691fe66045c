/* The terms of a query's reduction, and how its output marks what is missing. */
#pragma once

#include "src/query/query.h"

bool lowering_writes_npy(const struct query *query);

bool lowering_writes_halves(const struct query *query);

/* An integer that may be missing becomes a float64 in a .npy file, if that holds it exactly. */
bool lowering_check_npy_type(const struct query *query, enum dtype type, struct error *error);

/* NaN where it already means "missing" in the inputs. Otherwise a NaN is a value, and the marker
 * is netCDF's default fill. */
void lowering_choose_marker(const struct query *query, struct encoding *result);

struct reduction_terms lowering_terms_of(const struct query *query, struct value value);

/* A map changes the steps that a cell has, and what the figure is of. */
void lowering_take_map(const struct query *query, struct reduction_terms *terms);

/* A figure that may be absent from a cell needs a marker in the file. */
void lowering_mark_absent_cells(struct query *query, int index);
