/* One NAME=VALUE of --sel, for one use: which positions along an axis it chooses. */
#pragma once

#include "src/array/axis.h"
#include "src/cf/calendar.h"
#include "src/cf/date_keys.h"

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a job has few, so order is by topic. */
struct choice {
    const char *name, *value;
    const char *units; /* that the value is in, or null for those of the coordinate */
    bool has_key;      /* the value is a part of dates, as in time.month=6:8: */
    enum date_key key;
    bool takes_nearest;
    bool has_reach;            /* the steps around it that windows need are taken too */
    const char *text, *option; /* the whole item and where it was given, for messages */

    struct pick pick;          /* of the axis so far */
    struct sequence positions; /* in that, of what is chosen */
    bool single;               /* a value and no range, which drops the axis */
    char *has;                 /* what the coordinate spans, for a message */
    char *taken;               /* under `takes_nearest`: the value that was nearest, or null */
    bool overruns;             /* the range runs more than a step past that */

    instant from, to; /* of dates; `to` is just past the last */
    bool has_longitudes;
    struct longitudes longitudes; /* their range, as the result is to have it */
    const char *own_units;        /* of a coordinate of numbers, or null */
};

/* The line is what the pick sees of the coordinate. Free the choice after a failure too. */
bool choice_make(struct choice *choice, const struct axis_line *line, struct error *error);
void choice_free(struct choice *choice);
