/* What an inner stage has made for those after it: a variable in a file of its own, which they open
 * as any other input, and what that file cannot say. */
#pragma once

#include "src/array/input.h"
#include "src/cf/date_keys.h"
#include "src/core/view.h"

struct result_axis {
    struct pick origin;    /* the indices of its positions in the whole input, */
    uint64_t whole_length; /* which has this length */
    struct sequence table; /* that the pick may point to */

    /* If the job has measures: each position's duration or width in the whole input, where its
     * neighbours were. Null if that cannot be told. */
    double *extent;

    bool is_single;    /* one value has selected it, so the last stage drops it */
    bool is_unlimited; /* an output would have had it so */
};

struct stage_result {
    struct file_set files; /* named after the call that it is the result of */
    char *dataset;
    struct feed *feed; /* null unless that has the values, in place of the file */
    struct input_options reading;
    char *kept_name; /* see storing_kept_name */
    struct result_axis axis[MAX_NDIM];

    struct text_list selected; /* the items of the selection that it has been through */
    bool is_grouped; /* it has a cell for each value of this key, and is looked up by it: */
    enum date_key key;
    int ndim; /* before any reduction; it lacks the `dropped` ones of those axes */
    axis_mask dropped;
    unsigned markers_met; /* as in `struct input` */
    bool is_shifted;      /* --shift has moved the times of an input */
    bool is_total;        /* it is or holds a sum */
};
