/* What an inner stage has made for those after it: a variable in a file of its own, which they open
 * as any other input, and what that file cannot say. */
#pragma once

#include "src/array/input.h"
#include "src/cf/date_keys.h"

struct stage_result {
    struct file_set files; /* named after the call that it is the result of */
    char *dataset;
    struct input_options reading;
    char *kept_name; /* see storing_kept_name */

    struct text_list selected; /* the items of the selection that it has been through */
    bool is_grouped; /* it has a cell for each value of this key, and is looked up by it: */
    enum date_key key;
    int ndim; /* of the stage's domain, whose `dropped` axes it lacks */
    axis_mask dropped;
    axis_mask unlimited;  /* its axes that an output would have had so */
    unsigned markers_met; /* as in `struct input` */
    bool is_shifted;      /* --shift has moved the times of an input */
};
