/* The values of options. Failures are usage errors that quote the text. */
#pragma once

#include "kernels/common/element.h"
#include "src/core/box.h"
#include "src/core/error.h"

/* "1000" or "1e3", here and wherever a whole number stands below. */
bool parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count,
                 struct error *error);

/* "64M", "1.5G", "512KiB", "1000". The units are powers of 1024. */
bool parse_size(const char *text, uint64_t lowest, uint64_t highest, uint64_t *bytes,
                struct error *error);

/* A decimal number or an infinity, and never NaN. */
bool parse_real(const char *text, double *value, struct error *error);

struct fraction {
    uint64_t above, below;
};

double fraction_value(struct fraction fraction);

/* A decimal from 0 to 1 with up to 18 places, such as "0.07" or "1e-3", exactly. */
bool parse_fraction(const char *text, struct fraction *fraction, struct error *error);

/* "4096x4096" or "scalar". */
bool parse_shape(const char *text, struct box *shape, struct error *error);

/* The position of `text` among `count` names, in any case; null names are skipped. */
bool parse_choice(const char *text, const char *const *names, int count, int *choice,
                  struct error *error);

/* A type, as in "float32", "f4" or "float". */
bool parse_dtype(const char *text, enum dtype *type, struct error *error);

/* "1,2,4": counts above zero, which come out in rising order and once each. */
enum { MAX_COUNTS = 256 };

struct counts {
    int count, value[MAX_COUNTS];
};

bool parse_counts(const char *text, struct counts *counts, struct error *error);

/* False unless the word is a whole number. If it is one, `*axis` is that of `ndim` axes, counted
 * from the end for a negative number, or NO_AXIS if there is none. */
bool parse_axis_number(const char *word, int ndim, int *axis);

/* Reads a whole number with any sign and the blanks around it, and moves `*at` past them. Without
 * a number there it leaves `*value` alone. False for one that is not whole. */
bool parse_index(const char **at, int64_t *value);
