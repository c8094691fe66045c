/* Whether two values of any type are the same. Numbers, strings and names count by what they say,
 * and not by how they are stored. */
#pragma once

#include "src/core/text.h"
#include "src/format/values.h"

/* Numbers a and b are the same if |a - b| <= absolute + relative * |b|. */
struct tolerance {
    double absolute, relative;
};

/* False if no value of one type can equal any of the other. */
bool values_suit(const struct values *a, const struct values *b);

/* For values that suit each other. If the two differ, `shown` gets the first parts that do. */
bool values_equal(const struct values *const values[2], const uint64_t index[2],
                  struct tolerance tolerance, struct phrase shown[2]);
