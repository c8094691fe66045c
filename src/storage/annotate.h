/* What an output says about itself: units, names and history. */
#ifndef CUDIST_ANNOTATE_H
#define CUDIST_ANNOTATE_H

#include "src/storage/input.h"

/* Where an output came from. */
struct origin {
    const char *command_line;
    int inputs;
    const struct input *input;
    axis_mask reduced, dropped; /* of the first input's axes; the output lacks the dropped ones */
};

/* What a variable's values are, given the inputs'. Its units follow from that. */
enum quantity {
    QUANTITY_SAME,   /* a mean or an extreme */
    QUANTITY_AMOUNT, /* in the same units, but no date: a total or a spread */
    QUANTITY_SQUARE,
    QUANTITY_COUNT,
    QUANTITY_SUM, /* this and the rest are of two inputs */
    QUANTITY_DIFFERENCE,
    QUANTITY_PRODUCT,
    QUANTITY_QUOTIENT,
};

/* False if libhdf5 fails. */
bool annotate_file(hid_t file, const struct origin *origin);
bool annotate_values(hid_t dataset, enum quantity quantity, const struct origin *origin);

#endif
