/* The columns of a table that hold numbers: its variables and auxiliary coordinates. */
#pragma once

#include "src/write/memory_sink.h"
#include "src/write/provenance.h"

/* Start from a zeroed one. */
struct csv {
    uint64_t rows;
    struct csv_axis {
        char *name;
        struct text_list texts; /* as they are to be written */
        uint64_t repeats;       /* the rows in which each stands before the next */
    } * axis;
    struct csv_column {
        char *name;
        enum dtype type;
        struct kept_cell *cell;
        uint64_t count, repeats; /* as for an axis */
        struct clock clock;      /* which may have dates */
        bool shows_time_of_day;
    } * column;
    size_t axes, columns;
    size_t coordinates; /* the first columns hold the auxiliary ones */
};

/* With cells of zeros, one for each row. */
struct csv_column *csv_add_column(struct csv *csv, const char *name, enum dtype type,
                                  uint64_t count);

/* For a column that has its cells: shows them as dates if the units say so. Both may be null. */
void csv_take_dates(struct csv_column *column, const char *units, const char *calendar);

bool csv_add_auxiliaries(struct csv *csv, const struct provenance *provenance, struct error *error);

/* The fewest digits that read back to the same number of its type. */
struct phrase csv_number_text(enum dtype type, long double number);
struct phrase csv_cell_text(const struct csv_column *column, uint64_t row);

/* One of its values, as a date or a number. */
struct phrase new_coordinate_text(const struct new_coordinate *coordinate, uint64_t index);
